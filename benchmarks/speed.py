"""Time gausskit beside its fastest peers, and print the ratios, worst first.

python benchmarks/speed.py [GROUP ...]
"""

import sys
import warnings
from statistics import geometric_mean

import library_cases
from analysis_cases import analysis, unrivalled
from blend_cases import blends
from category_cases import categories
from command_cases import commands
from group_cases import groups
from harness import Machine, best_time, duration, markdown, row_of, run
from regime_cases import regimes

GROUPS = {
    name: getattr(library_cases, name)
    for name in ("core", "shapes", "small", "containers", "gaussian", "methods")
} | {group.__name__: group for group in (categories, groups, blends, regimes, analysis, commands)}
CORE_TARGETS = {" fit,": 8, " predict_proba,": 5}
HEAD = ["Work", "gausskit", "Fastest peer", "Ratio", "Target", "Share of limit"]


def main(names: list[str]) -> None:
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"No such group: {', '.join(unknown)}. The groups are {', '.join(GROUPS)}.")
    warnings.simplefilter("ignore")
    machine, results = Machine.measure(), {}
    for name in names or GROUPS:
        results[name], machine = [], Machine(*map(max, machine, Machine.measure(), strict=True))
        for case in GROUPS[name]():
            results[name].append(run(case))
            print(*row_of(results[name][-1], machine), sep=" | ", file=sys.stderr)
    everything = sorted((result for found in results.values() for result in found), key=lambda r: r.ratio)
    print(machine, markdown(HEAD, (row_of(result, machine) for result in everything)), sep="\n\n", end="\n\n")
    for work, target in CORE_TARGETS.items() if "core" in results else ():
        ratios = [result.ratio for result in results["core"] if work in result.name]
        print(f"Core{work} geometric mean: {geometric_mean(ratios):.1f}x (target {target}x).")
    if "analysis" in results:
        small, large = unrivalled(600, 6), unrivalled(1_000_000, 16)
        rows = [[name, duration(best_time(small[name])), duration(best_time(large[name]))] for name in small]
        print("", markdown(["Work with no peer", "600 x 6", "1,000,000 x 16"], rows), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
