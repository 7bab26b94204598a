"""The tensors and arrays of other libraries, as NumPy's."""

from typing import Any

import numpy as np

from gausskit.io.libraries import is_dask, is_instance


def as_array(value: Any) -> Any:
    """A tensor as an array, on the same memory if NumPy has its type. Anything else is left as it is."""
    if value is None or (type(value) is np.ndarray and value.dtype.kind != "V"):
        return value
    if is_instance(value, "torch", "Tensor"):
        return _from_torch(value)
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind == "V" and np.can_cast(dtype, np.float32):
        return value.astype(np.float32) if is_dask(value) else np.asarray(value, np.float32)  # JAX's bfloat16
    if is_instance(value, "xarray", "DataArray"):
        return value.data
    return value


def _from_torch(tensor: Any) -> Any:
    if tensor.device.type != "cpu":
        raise ValueError(
            f"The tensor is on '{tensor.device}', but gausskit works on the CPU. Give it tensor.cpu()."
        )
    tensor = tensor.detach().to_dense()
    is_narrow = tensor.is_floating_point() and tensor.element_size() < np.dtype(np.float32).itemsize
    return (tensor.float() if is_narrow else tensor).numpy(force=True)  # NumPy has no bfloat16
