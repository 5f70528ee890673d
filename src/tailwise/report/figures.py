"""The look that all figures share."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import cycler, rc_context  # type: ignore[attr-defined]
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from tailwise.runtime.arrays import Array

MOST_ROWS = 20_000  # for the figures whose cost would otherwise grow with the table
BLUE, ORANGE, GREY, GREEN = "#1763a6", "#d9730d", "#8894a2", "#1a7f5a"
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}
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
        figure.subplots_adjust(0.125, 0.14, 0.9, 0.97)
        axes = figure.add_subplot()
        plot.draw(axes)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: brief(value)))
            axis.set_minor_locator(NullLocator())
        figure.savefig(buffer, format=form, dpi=150, metadata={"Date": None} if form == "svg" else None)
    return buffer.getvalue()


def brief(value: float) -> str:
    for size, suffix in ((1e15, None), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return f"{value:.4g}" if suffix is None else f"{value / (1e3 if suffix == 'k' else size):.6g}{suffix}"
    return f"{value:.6g}"


def label(text: str) -> str:
    """A user's text as a legend can hold it; Matplotlib would hide one that begins with an underscore."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return " " * text.startswith("_") + (text if len(text) <= 40 else text[:39] + "…")


def linear_up_to(y: Array) -> float | None:
    """For a target whose tail would squeeze the rest into a corner: where its axis turns logarithmic."""
    above = y[y > 0]
    if y.min() < 0 or not len(above) or above.max() < 12 * np.median(above):
        return None
    return float(10 ** np.floor(np.log10(np.quantile(above, 0.05))))


def evenly(count: int, most: int) -> Array:
    return np.unique(np.linspace(0, count - 1, min(count, most)).astype(int))
