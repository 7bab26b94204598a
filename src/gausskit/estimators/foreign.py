"""The parameters that scikit-learn's own discriminants have, and what takes their place here."""

from collections.abc import Iterable
from typing import Any, Self

_EQUIVALENTS = {
    "solver": 'Leave it out: you get the model of solver="lsqr", with both shrinkage and transform.',
    "reg_param": "Give shrinkage, which is much the same on standardised columns and suits any units.",
    "var_smoothing": "Leave it out, as a variance of 0 is mended unasked; to smooth more, give shrinkage.",
    "store_covariance": "Leave it out: covariance_ is always there, and is built when it is read.",
    "covariance_estimator": 'Give shrinkage="auto" for OAS or Ledoit-Wolf, or robust=True for MinCovDet.',
    "tol": "Leave it out: rank is judged by the rounding in the data, whatever the units.",
}


class ForeignParameters:
    """Refuses them by name. A signature that took them would make them parameters for `get_params`."""

    def __new__(cls, *_: Any, **parameters: Any) -> Self:
        _refuse(parameters, cls, TypeError)
        return super().__new__(cls)

    def set_params(self, **parameters: Any) -> Self:
        """Change some parameters, as a grid search does."""
        _refuse(parameters, type(self), ValueError)
        return super().set_params(**parameters)  # type: ignore[misc]


def _refuse(names: Iterable[str], cls: type, error: type[Exception]) -> None:
    # A user's subclass may have such a parameter of its own.
    foreign = [name for name in names if name in _EQUIVALENTS and name not in cls._get_param_names()]  # type: ignore[attr-defined]
    if foreign:
        raise error(" ".join(f"{cls.__name__} has no {name}. {_EQUIVALENTS[name]}" for name in foreign))
