"""The look that all charts share, and the way from a figure to SVG that can sit in a page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.model import Variable

INK, FAINT, BLUE, ORANGE, GREEN, RED = "#1f2933", "#9aa5b1", "#2563b0", "#dd7a12", "#2a8a62", "#cc2f3d"
PALETTE = (BLUE, ORANGE, GREEN, "#8a4fb5", "#1597a5", "#c2477f", "#7d6b2a")
# Inches. Margins are fixed, because fitting them to the labels would double the time.
SIZE = (4.9, 3.3)
LEFT, RIGHT, BOTTOM, TOP, COLOUR_BAR = 0.78, 0.2, 0.52, 0.34, 0.8
MAX_POINTS = 2000

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 8.5,
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "savefig.dpi": 150,
    # Text stays text, and a name with dollar signs is not mathematics.
    "svg.fonttype": "none",
    "text.parse_math": False,
    # Identifiers are otherwise random.
    "svg.hashsalt": "fuzzyforge",
    "text.color": INK,
    "xtick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.color": FAINT,
    "ytick.labelcolor": INK,
}


@dataclass(frozen=True)
class Chart:
    caption: str
    figure: Figure

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > SIZE[0]

    @property
    def svg(self) -> str:
        buffer = io.StringIO()
        self.figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        text = buffer.getvalue()
        return re.sub(r' xmlns(:xlink)?="[^"]*"', "", text[text.index("<svg") :], count=2)


@contextmanager
def chart_style() -> Iterator[None]:
    """The user's own matplotlib settings neither change the page nor are changed."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        # The browser draws the text, with fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph")
        yield


def short(name: str, most: int = 36) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else name[: most - 1] + "…"


def label(variable: Variable, pattern: str = "{}") -> str:
    return pattern.format(short(variable.name, 24)) + (f" [{short(variable.unit, 12)}]" if variable.unit else "")


def new_axes(
    x_label: str, y_label: str, size: tuple[float, float] = SIZE, colour_bar: bool = False
) -> tuple[Figure, Axes]:
    width, height = size
    figure = Figure((width, height))
    inner = width - LEFT - RIGHT - COLOUR_BAR * colour_bar
    axes = figure.add_axes((LEFT / width, BOTTOM / height, inner / width, 1 - (BOTTOM + TOP) / height))
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -0.28 / (height - BOTTOM - TOP))
    axes.yaxis.set_label_coords(-0.6 / inner, 0.5)
    axes.locator_params(nbins=6)
    return figure, axes


def add_colour_bar(figure: Figure, axes: Axes, colours: ScalarMappable, text: str) -> None:
    box = axes.get_position()
    bar = figure.colorbar(colours, figure.add_axes((box.x1 + 0.025, box.y0, 0.025, box.height)), label=text)
    bar.ax.locator_params(nbins=5)


def add_legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderpad=0, borderaxespad=0.4, columnspacing=1.2
        )


def add_dots(axes: Axes, x: Floats, y: Floats, colour: str, name: str = "") -> None:
    size, alpha = (4.5, 0.9) if len(x) < 60 else (3, 0.6) if len(x) < 500 else (2.2, 0.4)
    axes.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=alpha, label=name, rasterized=True)


def thinned(count: int, most: int = MAX_POINTS) -> Ints:
    """The rows to draw. They are picked at random, since every nth row of a grid would make stripes."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def add_image(axes: Axes, x: Floats, y: Floats, values: Floats, **style: Any) -> ScalarMappable:
    """A (y, x) picture whose pixels are centred on evenly spaced x and y."""
    half_x, half_y = (x[1] - x[0]) / 2, (y[1] - y[0]) / 2
    extent = (x[0] - half_x, x[-1] + half_x, y[0] - half_y, y[-1] + half_y)
    image = axes.imshow(values, origin="lower", extent=extent, aspect="auto", **style)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    axes.grid(False)
    return image
