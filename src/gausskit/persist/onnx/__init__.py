"""A fitted model as an ONNX graph. Only this folder needs the extra `onnx`."""

from importlib.util import find_spec

if find_spec("onnx") is None:
    raise ImportError("Export to ONNX needs its library: install gausskit with its extra, [onnx].")

from gausskit.persist.onnx.classifier import add_classifier
from gausskit.persist.onnx.file import write_onnx
from gausskit.persist.onnx.graph import Graph

__all__ = ["Graph", "add_classifier", "write_onnx"]
