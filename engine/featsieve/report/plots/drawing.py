"""Matplotlib figures as SVG that can stand inside a page."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from rich.console import Console
from rich.text import Text

from featsieve.report.names import told_apart
from featsieve.report.wording import duration

SEARCH_COLOUR = "#2563a8"
HELD_OUT_COLOUR = "#0b7a5c"
QUIET_COLOUR = "#a9b2bd"
ALERT_COLOUR = "#c2410c"
WIDTH = 5.6
"""In inches, as Matplotlib measures. A page shows two such plots side by side."""
MOST_BARS = 25

_INK = "#3a4450"
_RULE = "#c9d0d8"
# Times that span more than this factor get a logarithmic axis.
WIDE_TIME_SPAN = 100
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
    """A figure of a page."""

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
    found = re.search(r'<svg[^>]*viewBox="(?P<box>[^"]*)"[^>]*>(?P<body>.*)', text.getvalue(), re.DOTALL)
    assert found
    # Every figure numbers its groups from 1, and a page's ids must differ.
    body = re.sub(r'<g id="[^"]*"', "<g", found["body"])
    svg = Markup('<svg role="img" aria-label="{}" viewBox="{}">{}').format(title, found["box"], Markup(body))
    return Plot(title, caption, svg)


def labels(names: Sequence[str], width: int, lines: int) -> list[str]:
    """Wrapped, and cut to about so many lines where they are longer."""
    console = Console()
    wrapped = (Text(name).wrap(console, width) for name in told_apart(names, width * lines))
    return ["\n".join(line.plain.rstrip() for line in own) for own in wrapped]


def bars_height(names: Sequence[str]) -> float:
    """The inches that a plot needs to give each of these labels a row."""
    further_lines = max(name.count("\n") for name in names)
    row_height = 0.25 + 0.15 * further_lines
    return 0.9 + row_height * max(len(names), 3)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Labels the places 0, 1, ... of the vertical axis, from the top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def plain_log_ticks(axis: Axis) -> None:
    """Matplotlib labels a logarithmic axis with formulas, which these figures do not typeset."""
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter(NullFormatter())


def time_axis(axes: Axes) -> None:
    """Labels the horizontal axis, whose values are seconds."""
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: duration(seconds) if seconds else "0"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if axes.get_xscale() == "log":
        axes.set_xlabel("Time searched (log scale)")
    else:
        axes.set_xlabel("Time searched")
        axes.xaxis.set_major_locator(MaxNLocator(5))


def cut_short(count: int, most: int) -> str:
    """What to add to the caption of a plot that shows at most so many of its entries."""
    return f" These are the first {most} of {count:,}." if count > most else ""
