"""Print every speed and memory figure beside its target: python benchmarks/run.py [AREA ...]"""

import importlib
import sys
import warnings

AREAS = (
    "classical",
    "stress",
    "landmarks",
    "measures",
    "reading",
    "permutation_tests",
    "models",
    "estimators",
    "pictures",
    "wide",
    "wide_analysis",
    "commands",
    "cluster",
)


def main(areas):
    warnings.simplefilter("ignore")
    missed = 0
    for area in areas or AREAS:
        print(f"\n## {area}\n\n| Job | Figure | Target | Met | Detail |\n|---|---|---|---|---|")
        for row in importlib.import_module(area).rows():
            target = f"{'≤' if row.at_most else '≥'} {row.target:g}"
            cells = row.job, f"{row.figure:.4g}", target, "yes" if row.met else "NO", row.detail
            print(f"| {' | '.join(cells)} |", flush=True)
            missed += not row.met
    print(f"\n{missed} targets missed.")


if __name__ == "__main__":
    main(sys.argv[1:])
