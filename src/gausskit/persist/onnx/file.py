"""The ONNX file of one classifier."""

import json
import os

from onnx import TensorProto, checker, helper

from gausskit.io.output import replace_file
from gausskit.model.fitted import Fitted
from gausskit.persist.onnx.classifier import add_classifier, labels_and_none
from gausskit.persist.onnx.graph import Graph
from gausskit.version import __version__

_OPSET = 17
"""It has every operator that is needed, and runtimes have read it since 2022."""


def write_onnx(path: str | os.PathLike[str], fitted: Fitted) -> None:
    graph = Graph(_OPSET, "gausskit")
    results = add_classifier(graph, fitted, "X")
    if sum(len(constant.raw_data) for constant in graph.constants) >= checker.MAXIMUM_PROTOBUF:
        raise ValueError(
            "This model would take over 2 GB, the most that an ONNX file holds. Use gausskit.Scorer."
        )
    classes = labels_and_none(fitted.roster.classes)[:-1]
    inputs = [helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["N", fitted.moments.n_features])]
    outputs = [
        helper.make_tensor_value_info("label", helper.np_dtype_to_tensor_dtype(classes.dtype), ["N"]),
        helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["N", len(classes)]),
    ]
    nodes = [
        helper.make_node(step.operator, step.inputs, [step.output], **step.attributes) for step in graph.steps
    ]
    for result, output in zip(results, outputs, strict=True):
        nodes.append(helper.make_node("Identity", [result], [output.name]))
    model = helper.make_model_gen_version(
        helper.make_graph(nodes, "gausskit", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="gausskit",
        producer_version=__version__,
    )
    features = list(map(str, fitted.moments.columns))
    helper.set_model_props(model, {"features": json.dumps(features), "classes": json.dumps(classes.tolist())})
    with replace_file(path) as stream:
        stream.write(model.SerializeToString())
