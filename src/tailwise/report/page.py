"""Sections of text, figures and tables, and the one self-contained file that shows them."""

import base64
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from tailwise.report.figures import Plot, picture
from tailwise.utils.escaping import inert
from tailwise.utils.wording import spoken

_MOST_ROWS = 40
_LONGEST_CELL = 120


@dataclass(frozen=True)
class Table:
    """`name` is that of its CSV file, which holds `whole` if that is given.

    The columns in `bars` are drawn as bars. A `shaded` table is a matrix of shares.
    """

    name: str
    caption: str
    frame: pd.DataFrame
    bars: Sequence[str] = ()
    shaded: bool = False
    broad: bool = False
    whole: pd.DataFrame | None = None


@dataclass(frozen=True)
class Section:
    """`findings` each have a verdict and a sentence. `commands` and `links` each have a label."""

    title: str
    text: str = ""
    findings: Sequence[tuple[str, str]] = ()
    panels: Sequence[Plot | Table] = ()
    commands: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)


def shown(value: Any) -> str:
    """A cell as people read it."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    if isinstance(value, bool) or not isinstance(value, Real):
        text = str(value)
        return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return spoken(float(value))


def _embedded(plot: Plot) -> str:
    # Inside an img, an SVG can neither run a script nor load anything.
    return "data:image/svg+xml;base64," + base64.b64encode(picture(plot, "svg")).decode()


def render(title: str, subtitle: str, sections: Sequence[Section], most_rows: int | None = _MOST_ROWS) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"shown": shown, "embedded": _embedded}
    environment.tests["table"] = lambda panel: isinstance(panel, Table)
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(title=title, subtitle=subtitle, sections=sections, most_rows=most_rows or sys.maxsize)


def write_tables(sections: Sequence[Section], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for panel in (panel for section in sections for panel in section.panels):
        frame = panel.data if isinstance(panel, Plot) else panel.frame if panel.whole is None else panel.whole
        if frame is not None:
            inert(frame)[0].to_csv(folder / f"{panel.name}.csv", index=False)
