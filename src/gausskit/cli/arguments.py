"""The commands and their options."""

import argparse
from collections.abc import Sequence
from functools import partial
from typing import Any

from gausskit.version import __version__

_USAGE_ERROR = 2
"""The exit status that argparse gives its own errors."""

_OVERVIEW = """\
Gaussian estimation and discriminant analysis. From a spreadsheet to scores for new rows:

  gausskit report  data.xlsx --target species -o report.html
  gausskit fit     data.xlsx --target species -o model.gk
  gausskit predict model.gk new.csv -o scores.csv
"""


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "gausskit", description=_OVERVIEW, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"gausskit {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(module=module, weights=None, groups=False, scheduler=None, output=None)
        return sub

    demo = command("demo", "demo", "Fit the classic two-class example, and draw its boundary.")
    _output(
        demo,
        "FIGURE",
        "the picture: PNG, SVG or PDF (default: gausskit-demo.png)",
        default="gausskit-demo.png",
    )
    _describe(command("describe", "describe", "Fit one Gaussian: means, covariances and their intervals."))
    _fit(command("fit", "learn", "Fit a classifier, and save it."))
    _predict(command("predict", "predict", "Write each row's class and class probabilities as CSV."))

    evaluate = command("evaluate", "evaluate", "Measure a model's errors on labelled rows.")
    _model_and_data(evaluate)
    _labels(evaluate, required=False)
    _groups(evaluate)
    evaluate.add_argument("--json", action="store_true", help="print the results as JSON")
    evaluate.add_argument("--roc", metavar="FIGURE", help="draw the ROC curves: PNG, SVG or PDF")

    _report(command("report", "report", "Write a whole discriminant analysis as one HTML page."))

    show = command("show", "show", "Say what a saved model is.")
    show.add_argument("model", metavar="MODEL", help="a model file")

    export = command("export", "export", "Write a saved model as an ONNX graph.")
    export.add_argument("model", metavar="MODEL", help="a model file")
    _output(export, "OUT", "the ONNX file to write", required=True)

    update = command("update", "learn", "Add rows, and any new classes, to a saved model.")
    _model_and_data(update)
    _labels(update, required=False)
    _priors(update, "as in the model")
    _output(update, "MODEL", "where to save the result (default: in place)")

    merge = command("merge", "learn", "Join models that were fitted to different rows.")
    merge.add_argument("models", nargs="+", metavar="MODEL", help="model files with the same columns")
    _output(merge, "MODEL", "the model file to write", required=True)

    options = parser.parse_args(argv)
    if options.command is None:
        parser.exit(_USAGE_ERROR, parser.format_help())
    if options.output == "-":
        if options.command != "predict":
            parser.error(f"{options.command} writes a file, so -o needs its name")
        options.output = None
    return options


def _describe(sub: argparse.ArgumentParser) -> None:
    _data(sub)
    _weights(sub)
    sub.add_argument("--by", metavar="COLUMN", help="fit each group of rows that share a value here")
    sub.add_argument("--unbiased", action="store_true", help="divide the covariance by N - 1, not N")
    sub.add_argument(
        "--robust", action="store_true", help="first set aside the rows that lie far from the rest"
    )
    sub.add_argument("--level", type=_share, default=0.95, help="the coverage of intervals (default: 0.95)")
    sub.add_argument("--json", action="store_true", help="print the results as JSON")
    prior = sub.add_argument_group("Bayes' rule", "Give one value for all columns, or one for each.")
    prior.add_argument("--prior-mean", nargs="+", type=float, metavar="M", help="the means expected")
    prior.add_argument(
        "--prior-sd", nargs="+", type=float, metavar="S", help="the standard deviations expected"
    )
    prior.add_argument(
        "--prior-rows", type=float, metavar="N", help="rows that the prior is worth (default: 1)"
    )


def _fit(sub: argparse.ArgumentParser) -> None:
    _data(sub)
    _labels(sub, required=True)
    _groups(sub)
    _output(sub, "MODEL", "the model file to write", required=True)
    _settings(sub, "auto", "auto (the default) tunes itself on held-out cases")


def _report(sub: argparse.ArgumentParser) -> None:
    _data(sub, cluster=False)
    _labels(sub, required=True)
    _groups(sub)
    _output(sub, "REPORT", "the page to write", required=True)
    _settings(sub, None, "the model that the page is about (default: the one that it recommends)")
    add = sub.add_argument
    add(
        "--test", nargs="+", default=[], metavar="FILE", help="more labelled rows, only to judge the model on"
    )
    add("--rows", metavar="OUT", help="a CSV file to write, with each row's held-out results and variates")


def _settings(sub: argparse.ArgumentParser, model: str | None, meaning: str) -> None:
    add = sub.add_argument
    add(
        "--model",
        type=_model_kind,
        metavar="{auto,lda,qda,naive,mixture}",
        default=model,
        help=f"{meaning}; mixture gives each class several Gaussians",
    )
    add(
        "--boundary",
        choices=("any", "quadratic", "linear"),
        help="the most flexible kind that --model auto may choose (default: any)",
    )
    add(
        "--subclasses",
        type=partial(_count, least=1),
        metavar="N",
        help="the Gaussians in each class of --model mixture (default: chosen from the data)",
    )
    _priors(sub, "as in DATA")
    add(
        "--cost",
        nargs=3,
        action="append",
        metavar=("TRUE", "PREDICTED", "COST"),
        help="the cost of one kind of mistake, where others cost 1; may be repeated",
    )
    add("--shrinkage", metavar="G", help="from 0 to 1, or 'auto'; not for --model auto")
    add("--unbiased", action="store_true", help="use the divisors of R and SPSS; not for --model auto")
    add(
        "--robust",
        action="store_true",
        help="first set aside the rows that lie far from their class; for --model lda, qda or naive",
    )


def _predict(sub: argparse.ArgumentParser) -> None:
    _model_and_data(sub)
    _output(sub, "OUT", "the CSV file to write (default: stdout)")
    add = sub.add_argument
    add(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="columns to copy to the output",
    )
    add("--scores", action="store_true", help="add the canonical variates: CV1, CV2 and so on")
    add(
        "--reject",
        type=_share,
        metavar="ALPHA",
        help="mark rows that fit no known class, wrongly so for about this share of those that do",
    )


def _model_and_data(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("model", metavar="MODEL", help="a model file")
    _data(sub, columns=False)


def _data(sub: argparse.ArgumentParser, columns: bool = True, cluster: bool = True) -> None:
    sub.add_argument(
        "data", nargs="+", metavar="DATA", help="CSV, Parquet, Excel, SPSS, Stata, SAS or ARFF files"
    )
    if columns:
        _columns(sub)
    add = sub.add_argument_group("reading DATA").add_argument
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252, gbk or utf-16 (default: utf-8)")
    add(
        "--separator",
        metavar="CHAR",
        help="a character, 'tab', or 'space' for any run of spaces and tabs (default: found from the file)",
    )
    add("--decimal", metavar="MARK", help="'.' or ',' (default: found from the file)")
    add(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="a code for a missing cell, such as -9999; may be repeated, and a model remembers it",
    )
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--skip", type=_count, default=0, metavar="N", help="lines, or a sheet's rows, above the table")
    add(
        "--transpose",
        action="store_true",
        help="the table has a column for each case, and a row for each variable",
    )
    if cluster:
        add(
            "--scheduler",
            metavar="ADDRESS",
            help="a Dask scheduler, whose workers see DATA at the same paths",
        )


def _columns(sub: argparse.ArgumentParser) -> None:
    group = sub.add_argument_group("choosing columns")
    several = partial(group.add_argument, nargs="+", action="extend", metavar="COLUMN")
    several("--columns", help="the features (default: every number and category)")
    several("--exclude", default=[], help="columns to leave out")
    several("--categorical", default=[], help="columns to take as categories, such as numeric codes")
    group.add_argument("--id", metavar="COLUMN", help="the column that names each row, in reports and scores")


def _labels(sub: argparse.ArgumentParser, required: bool) -> None:
    default = "" if required else " (default: the one that the model was fitted with)"
    sub.add_argument("--target", required=required, metavar="COLUMN", help=f"the column of classes{default}")
    _weights(sub)


def _groups(sub: argparse.ArgumentParser) -> None:
    add = partial(sub.add_mutually_exclusive_group().add_argument, dest="groups", default=None)
    add(
        "--group",
        metavar="COLUMN",
        help="rows that share a value here, such as a subject's, count as one case "
        "(default: an identifier that repeats)",
    )
    add("--no-groups", action="store_false", help="take no identifier for the groups")


def _priors(sub: argparse.ArgumentParser, default: str) -> None:
    meaning = f"class probabilities, or 'equal' (default: {default})"
    sub.add_argument("--priors", nargs="+", metavar="LABEL=P", help=meaning)


def _weights(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--weights", metavar="COLUMN", help="a column of frequencies: 2 is the row twice")


def _output(sub: argparse.ArgumentParser, name: str, meaning: str, **settings: Any) -> None:
    sub.add_argument("-o", "--output", metavar=name, help=meaning, **settings)


def _model_kind(text: str) -> Any:
    from gausskit.validation.catalogue import kind_named  # --help need not wait for the engine

    try:
        return kind_named(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _share(text: str) -> float:
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1")


def _count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, {least} or more")
    return int(text)
