"""The export command."""

from argparse import Namespace

from gausskit.cli import console
from gausskit.cli.outputs import check_output
from gausskit.messages import counted
from gausskit.scorer import Scorer


def export(options: Namespace) -> None:
    check_output(options.output, [options.model])
    scorer = Scorer.load(options.model)
    try:
        scorer.to_onnx(options.output)
    except ImportError as error:
        raise ValueError(str(error)) from None
    if scorer.levels_:
        console.note(
            "X takes a column of 0 or 1 for each level. The file's metadata lists the features in order."
        )
    console.show(f"Saved {options.output}: its input X has {counted(len(scorer.features_), 'column')}.")
