"""The methods that skl2onnx looks for, by which it converts a pipeline that ends in gausskit."""

from collections.abc import Callable
from typing import Any


class OnnxHooks:
    def onnx_parser(self) -> None:
        """For skl2onnx, which calls it first. It then accepts the options that a pipeline hands on."""
        from skl2onnx import update_registered_converter

        cls = type(self)
        update_registered_converter(
            cls,
            f"Gausskit{cls.__name__}",
            self.onnx_shape_calculator(),
            _convert,
            parser=_parse,
            options={"zipmap": [True, False], "nocl": [False]},
        )

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """For skl2onnx."""
        from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

        return calculate_linear_classifier_output_shapes

    def onnx_converter(self) -> Callable[..., None]:
        """For skl2onnx."""
        return _convert


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """With no ZipMap, since a first conversion is past that step before anything is registered."""
    from skl2onnx._parse import _parse_sklearn_simple_model

    return _parse_sklearn_simple_model(scope, model, inputs, custom_parsers)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    """The arithmetic is in float64, and the posteriors have the type of the pipeline's other numbers."""
    from onnx import TensorProto
    from skl2onnx.common.data_types import guess_proto_type

    from gausskit.persist.onnx import Graph, add_classifier

    label, probabilities = operator.outputs
    graph = Graph(container.target_opset, scope.get_unique_operator_name("gausskit"))
    X = graph.apply("Cast", operator.inputs[0].onnx_name, to=TensorProto.DOUBLE)
    labels, posteriors = add_classifier(graph, operator.raw_operator._fitted, X)
    container.initializers.extend(graph.constants)
    for step in graph.steps:
        container.add_node(step.operator, step.inputs, step.output, **step.attributes)
    container.add_node("Identity", labels, label.onnx_name)
    container.add_node("Cast", posteriors, probabilities.onnx_name, to=guess_proto_type(probabilities.type))
