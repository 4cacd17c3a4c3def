"""Matplotlib figures as SVG that can stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.console import Console
from rich.text import Text

from featsieve.report.names import told_apart

SEARCH_COLOUR, HELD_OUT_COLOUR, QUIET_COLOUR, ALERT_COLOUR = "#2563a8", "#0b7a5c", "#a9b2bd", "#c2410c"
WIDTH = 5.6
MOST_BARS = 25

_INK, _RULE = "#3a4450", "#c9d0d8"
_STYLE = {
    # Users' names stay text: the browser sets them in any script, and a $ starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _RULE,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e9edf1",
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), _RULE),
}


class Plot(NamedTuple):
    title: str
    caption: str
    svg: Markup


def plot(title: str, caption: str, draw: Callable[[Figure], None], height: float = 3.2, width: float = WIDTH) -> Plot:
    """Not for threads: Matplotlib's settings belong to the process."""
    text = io.StringIO()
    with matplotlib.style.context(["default", _STYLE | {"svg.hashsalt": title}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        draw(figure)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    found = re.search(r'<svg[^>]*(viewBox="[^"]*")[^>]*>(.*)', text.getvalue(), re.DOTALL)
    assert found
    # Every figure numbers its groups from 1, and a page's ids must differ.
    body = re.sub(r'<g id="[^"]*"', "<g", found[2])
    return Plot(
        title, caption, Markup('<svg role="img" aria-label="{}" {}>{}').format(title, *map(Markup, (found[1], body)))
    )


def labels(names: Sequence[str], width: int, lines: int) -> list[str]:
    """Wrapped, and cut to about so many lines where they are longer."""
    console = Console()
    wrapped = (Text(name).wrap(console, width) for name in told_apart(names, width * lines))
    return ["\n".join(line.plain.rstrip() for line in own) for own in wrapped]


def bars_height(names: Sequence[str]) -> float:
    lines = max(name.count("\n") for name in names)
    return 0.9 + (0.25 + 0.15 * lines) * max(len(names), 3)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Labels the places 0, 1, ... of the vertical axis, from the top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
