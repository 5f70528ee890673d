"""Draw test error against time, from the results that `compare.py` kept. It fits nothing.

    python benchmarks/plot.py DATA_FOLDER --results FOLDER --output docs/error-against-time.png

A panel uses the sets on which every entrant has its score, so that its points can be compared.
"""

from pathlib import Path

import pandas as pd
from common import geometric_mean, parser
from compare import TIERS, results
from matplotlib.axes import Axes
from matplotlib.figure import Figure

LINES = {
    "tailwise": (["tailwise-sixth", "tailwise"], "o-"),
    "AutoGluon": (["autogluon-sixth", "autogluon"], "s--"),
    "Default LightGBM": (["lightgbm"], "^"),
}
ENTRANTS = [name for names, _ in LINES.values() for name in names]
PANELS = {"MSE": "Overall (MSE)", "SERA": "On the rare cases (SERA)"}


def draw(axes: Axes, scores: pd.DataFrame, score: str) -> None:
    errors = scores.pivot_table(score, "set", "entrant")[ENTRANTS].dropna()
    seconds = scores.pivot_table("seconds", "set", "entrant").loc[errors.index].median()
    ratios = errors.div(errors["lightgbm"], axis=0).apply(geometric_mean)
    for label, (names, style) in LINES.items():
        axes.plot(seconds[names], ratios[names], style, label=label)
    axes.set(title=f"{PANELS[score]}, {len(errors)} sets", xlabel="Median seconds to fit")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)


if __name__ == "__main__":
    arguments = parser(__doc__, TIERS["suite"])
    arguments.add_argument("--results", type=Path, required=True, help="the folder that keeps the predictions")
    arguments.add_argument("--output", type=Path, required=True)
    arguments.set_defaults(entrants=ENTRANTS, splits=1, time=60, report_only=True)
    options = arguments.parse_args()
    found, figure = pd.DataFrame(results(options)), Figure((9, 3.6), layout="constrained")
    for panel, name in zip(figure.subplots(1, 2, sharey=True), PANELS, strict=True):
        draw(panel, found, name)
    figure.axes[0].set_ylabel("Test error over default LightGBM's")
    figure.axes[0].legend(loc="lower left")
    figure.savefig(options.output, dpi=110)
