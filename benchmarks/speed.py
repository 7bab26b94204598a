"""Time gausskit beside its fastest peers, and print the ratios, worst first.

python benchmarks/speed.py [GROUP ...]
"""

import compileall
import sys
import warnings
from pathlib import Path
from statistics import geometric_mean

from analysis_cases import analysis, plots, unrivalled
from blend_cases import blends
from category_cases import categories
from command_cases import commands, unrivalled_commands
from gap_cases import gaps
from group_cases import groups
from harness import Machine, best_time, duration, markdown, row_of, run, scratch
from library_cases import containers, core, gaussian, methods, shapes, small
from regime_cases import regimes
from shipping_cases import shipping

import gausskit

GROUPS = {
    group.__name__: group
    for group in (
        *(core, shapes, small, containers, gaussian, methods, gaps, categories, groups),
        *(blends, regimes, analysis, plots, shipping, commands),
    )
}
CORE_TARGETS = {" fit,": 9, " predict_proba,": 7}
HEAD = ["Group", "Work", "gausskit", "Fastest peer", "Ratio", "Target", "Share of limit"]


def main(names: list[str]) -> None:
    if unknown := set(names) - {*GROUPS, "alone"}:
        sys.exit(f"No such group: {', '.join(unknown)}. The groups are {', '.join(GROUPS)} and alone.")
    names = names or [*GROUPS, "alone"]
    warnings.simplefilter("ignore")
    # As installing does, and as the peers have had done.
    compileall.compile_dir(Path(gausskit.__file__).parent, quiet=1)
    machine, results = Machine.measure(), {}
    for name in filter(GROUPS.__contains__, names):
        results[name] = []
        for case in GROUPS[name]():
            results[name].append(run(case))
            print(name, *row_of(results[name][-1], machine), sep=" | ", file=sys.stderr)
    machine = Machine(*map(max, machine, Machine.measure(), strict=True))
    everything = [(name, result) for name, found in results.items() for result in found]
    everything.sort(key=lambda pair: pair[1].ratio)
    table = markdown(HEAD, ([name, *row_of(result, machine)] for name, result in everything))
    print(machine, table, sep="\n\n", end="\n\n")
    for work, target in CORE_TARGETS.items() if "core" in results else ():
        ratios = [result.ratio for result in results["core"] if work in result.name]
        print(f"Core{work} geometric mean: {geometric_mean(ratios):.1f}x (target {target}x).")
    if "alone" in names:
        print("", markdown(["Work with no peer", "600 x 20", "200,000 x 20"], _alone()), sep="\n")


def _alone() -> list[list[str]]:
    rows: dict[str, list[str]] = {}
    for n_rows in 600, 200_000:
        with scratch() as folder:
            for name, work in (unrivalled(n_rows, 20) | unrivalled_commands(folder, n_rows * 196e-6)).items():
                rows.setdefault(name, [name]).append(duration(best_time(work)))
    return list(rows.values())


if __name__ == "__main__":
    main(sys.argv[1:])
