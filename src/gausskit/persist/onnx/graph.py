"""Writing down ONNX operations one after another. A value is known by its name."""

from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, numpy_helper

_AXES_AS_AN_INPUT = 18
"""From this version of ONNX's operators on, a reduction's axes are no longer an attribute."""


class Step(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]


class Graph:
    """Every name starts with the `prefix`, so that it can be part of a larger graph."""

    def __init__(self, opset: int, prefix: str) -> None:
        self.opset = opset
        self.prefix = prefix
        self.steps: list[Step] = []
        self.constants: list[TensorProto] = []

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """The result of an operator on named values, numbers or arrays."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"{self.prefix}_{operator}_{len(self.steps)}"
        self.steps.append(Step(operator, names, output, attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self.prefix}_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, order="C"), name))
        return name

    def columns(self, table: str, positions: Any) -> str:
        return self.apply("Gather", table, np.asarray(positions, np.int64), axis=1)

    def side_by_side(self, tables: list[str]) -> str:
        return self.apply("Concat", *tables, axis=1)

    def reduce_rows(self, operator: str, table: str) -> str:
        """(N, 1), from an operator such as ReduceMax."""
        if self.opset < _AXES_AS_AN_INPUT:
            return self.apply(operator, table, axes=[1])
        return self.apply(operator, table, np.array([1], np.int64))
