"""The governor beside the published rules, on simulated machines."""

from statistics import fmean

from benchmarks.harness import print_table
from benchmarks.published_rules import Babylon, Drei, Filament, Textbook, Valve
from benchmarks.random_machines import score
from benchmarks.simulated_machines import FURTHER, STANDARD, GovernorType, judge
from sandbox import QualityGovernor

GOVERNORS: dict[str, GovernorType] = {
    "sandbox": QualityGovernor,
    "textbook": Textbook,
    "Babylon": Babylon,
    "drei": Drei,
    "Valve": Valve,
    "Filament": Filament,
}
UNSEEN = range(1_000_000, 1_000_400)  # Never tune on these. The tests use 0 to 199.


def governor() -> None:
    scores = {name: score(kind, UNSEEN) for name, kind in GOVERNORS.items()}
    scores["sandbox, budget in whole refreshes"] = score(QualityGovernor, UNSEEN, True)
    scores |= {
        f"{name}, rough": score(kind, UNSEEN, rough=True) for name, kind in GOVERNORS.items()
    }
    print_table(
        f"{len(UNSEEN)} random machines: % of time off target",
        ("", "mean", "95th percentile", "worst", "switches a minute"),
        [(name, *(f"{figure:.1f}" for figure in figures)) for name, figures in scores.items()],
    )
    for title, trials in ("Standard", STANDARD), ("Further", FURTHER):
        results = {t.name: [judge(kind, t) for kind in GOVERNORS.values()] for t in trials}
        results["**mean / total**"] = [
            (fmean(off for off, _ in column), sum(switches for _, switches in column))
            for column in zip(*results.values(), strict=True)
        ]
        rows = [
            (name, *(f"{off:.1f} / {n:.0f}" for off, n in row)) for name, row in results.items()
        ]
        print_table(f"{title} trials: % of time off target / switches", ("", *GOVERNORS), rows)
