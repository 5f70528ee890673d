"""The look that all figures share."""

import io
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import cycler, rc_context  # type: ignore[attr-defined]
from matplotlib.figure import Figure
from matplotlib.scale import SymmetricalLogTransform
from matplotlib.ticker import FuncFormatter, NullLocator

from tailwise.runtime.arrays import Array
from tailwise.utils.wording import spoken

MOST_ROWS = 20_000  # for the figures whose cost would otherwise grow with the table
BLUE, ORANGE, GREY, GREEN = "#1763a6", "#d9730d", "#8894a2", "#1a7f5a"
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}
_LETTER = 0.013  # of a figure's width
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREY, GREEN]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "font.size": 9.5,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "white",
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "tailwise",
    "text.parse_math": False,  # a $ in a user's label is a dollar
    "text.usetex": False,
}


@dataclass(frozen=True)
class Plot:
    """`draw` takes the axes. `data` is what it shows, for a CSV file."""

    name: str
    caption: str
    draw: Callable[[Any], None]
    data: pd.DataFrame | None = None


def picture(plot: Plot, form: str) -> bytes:
    # The font may lack a label's letters, and an axis may have a single value; neither spoils the figure.
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure, buffer = Figure((5.6, 3.5)), io.BytesIO()
        axes = figure.add_subplot()
        plot.draw(axes)
        _label_ticks(figure)
        figure.savefig(buffer, format=form, dpi=150, metadata={"Date": None} if form == "svg" else None)
    return buffer.getvalue()


def _label_ticks(figure: Figure) -> None:
    """Numbers in words are wide, so the margins grow to hold them, and crowded ones along the bottom are thinned."""
    first, *twins = figure.axes
    for axis in (first.xaxis, first.yaxis, *(twin.yaxis for twin in twins)):
        axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value)))
        axis.set_minor_locator(NullLocator())
        if isinstance(scale := axis.get_transform(), SymmetricalLogTransform):  # a tick near zero would touch it
            axis.set_ticks([at for at in _ticks(axis)[0] if not 0 < abs(at) < scale.linthresh])
    left, right = (0.075 + _LETTER * _ticks(axes.yaxis)[1] for axes in (first, figure.axes[-1]))
    left, right = max(left, 0.125), max(right, 0.1) if twins else 0.1
    figure.subplots_adjust(left, 0.14, 1 - right, 0.97)
    ticks, letters = _ticks(first.xaxis)
    if (step := math.ceil(len(ticks) * (letters + 1) * _LETTER / (1 - left - right))) > 1:
        first.set_xticks(ticks[::step])


def _tick(value: float) -> str:
    return spoken(value, 6)


def _ticks(axis: Any) -> tuple[list[float], int]:
    """Those in view, and the length of the longest label."""
    low, high = sorted(axis.get_view_interval())
    ticks = [at for at in axis.get_majorticklocs() if low <= at <= high]
    return ticks, max((len(_tick(at)) for at in ticks), default=0)


def label(text: str) -> str:
    """A user's text as a legend can hold it; Matplotlib would hide one that begins with an underscore."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    text = text if len(text) <= 40 else text[:39] + "…"
    return f" {text}" if text.startswith("_") else text


def linear_up_to(y: Array) -> float | None:
    """For a target whose tail would squeeze the rest into a corner: where its axis turns logarithmic."""
    above = y[y > 0]
    if y.min() < 0 or not len(above) or above.max() < 12 * np.median(above):
        return None
    return float(10 ** np.floor(np.log10(np.quantile(above, 0.05))))
