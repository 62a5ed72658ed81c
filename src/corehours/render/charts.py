"""Charts as inline SVG, so that a page needs no script and no other file."""

import io
import itertools
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib import dates, rcsetup, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corehours.render.text import number, printable

COLOURS = ("#2563a8", "#d97706", "#0f8a6d", "#8b5cb8", "#c2413a", "#64748b", "#b8860b", "#d4649b")
COLOUR_OF = {"side": "#2563a8", "explained": "#94a3b8", "drift": "#c2413a", "incomplete": "#d97706"}

_GROUP_WIDTH = 0.8
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "corehours",
    "text.parse_math": False,  # A name with dollar signs stays text.
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "#94a3b8",
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    # These suit a dark page too. Text takes the page's colour.
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "grid.color": "#94a3b850",
    "xtick.color": "#94a3b8",
    "ytick.color": "#94a3b8",
    "xtick.labelcolor": "black",
    "ytick.labelcolor": "black",
    "legend.frameon": False,
}
_STYLE_LOCK = threading.Lock()
Series = Mapping[str, Sequence[float | None]]


class _Drawing:
    svg = Markup()

    @contextmanager
    def axes(self, height: float = 2.9) -> Iterator[Axes]:
        with _STYLE_LOCK, mpl.rc_context(_STYLE):
            figure = Figure((5.2, height), layout="constrained")
            yield figure.subplots()
            figure.savefig(
                text := io.StringIO(),
                format="svg",
                metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
            )
        drawn = text.getvalue()
        self.svg = Markup(drawn[drawn.index("<svg") :])


def _label(text: object) -> str:
    shown = printable("(none)" if text is None else str(text))
    return shown if len(shown) <= 24 else f"{shown[:23]}…"


def _finish(axes: Axes, series: Series, unit: str, *, sideways: bool = False) -> None:
    values = axes.xaxis if sideways else axes.yaxis
    values.set_major_formatter(ticker.FuncFormatter(lambda value, _: _short(value)))
    values.set_label_text(unit)
    values.grid(True)
    if len(series) > 1:
        axes.figure.legend(loc="outside upper left", ncols=min(len(series), 3))


def _short(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def waterfall(start: float, steps: Sequence[tuple[str, float, str]], end: float) -> Markup:
    """A chart from local to GRACC core-hours. Each step has a name, an amount and a colour's name."""
    levels = list(itertools.accumulate((amount for _, amount, _ in steps), initial=start))
    low, high = min(*levels, end), max(*levels, end)
    # The steps are small beside the totals, so the axis does not start at 0.
    floor = max(min(low, 0), low - (high - low or high or 1) * 0.6)
    rows = [
        ("Local", floor, start - floor, "side", number(start)),
        *(
            (n, at, x, kind, number(x, signed=True))
            for (n, x, kind), at in zip(steps, levels, strict=False)
        ),
        ("GRACC", floor, end - floor, "side", number(end)),
    ]
    with (drawing := _Drawing()).axes(1 + 0.36 * len(rows)) as axes:
        for position, (_, left, width, kind, text) in enumerate(rows):
            axes.barh(position, width, left=left, color=COLOUR_OF[kind], height=0.62)
            axes.annotate(
                text,
                (max(left, left + width), position),
                (4, 0),
                textcoords="offset points",
                va="center",
            )
        axes.set_yticks(range(len(rows)), [row[0] for row in rows])
        axes.invert_yaxis()
        axes.set_xlim(floor, high + (high - floor or 1) * 0.32)
        axes.locator_params("x", nbins=5)
        unit = "core-hours (the axis does not start at 0)" if floor > 0 else "core-hours"
        _finish(axes, {}, unit, sideways=True)
    return drawing.svg


def _side_by_side(groups: int, nth: int, of: int) -> list[float]:
    """Where one series' bar stands in each group."""
    shift = (nth - (of - 1) / 2) * (_GROUP_WIDTH / of)
    return [group + shift for group in range(groups)]


def columns(
    labels: Sequence[object], series: Series, unit: str, *, stacked: bool = False
) -> Markup:
    """Upright bars, a group for each label: side by side, or `stacked`."""
    with (drawing := _Drawing()).axes() as axes:
        width, bottom = _GROUP_WIDTH / (1 if stacked else len(series)), [0.0] * len(labels)
        for nth, (name, values) in enumerate(series.items()):
            heights = [value or 0 for value in values]
            places = range(len(labels)) if stacked else _side_by_side(len(labels), nth, len(series))
            axes.bar(places, heights, width, bottom, label=_label(name))
            if stacked:
                bottom = [a + b for a, b in zip(bottom, heights, strict=True)]
        if unit == "jobs":
            axes.locator_params("y", integer=True)
        longest = max(len(_label(label)) for label in labels) + 3
        every = math.ceil(len(labels) * longest / 60)
        axes.set_xticks(range(0, len(labels), every), [_label(x) for x in labels[::every]])
        _finish(axes, series, unit)
    return drawing.svg


def bars(labels: Sequence[object], series: Series, unit: str) -> Markup:
    """Horizontal bars, a group for each label, from the top down."""
    with (drawing := _Drawing()).axes(1.1 + (0.12 + 0.14 * len(series)) * len(labels)) as axes:
        height = _GROUP_WIDTH / len(series)
        for nth, (name, values) in enumerate(series.items()):
            places = _side_by_side(len(labels), nth, len(series))
            axes.barh(places, [value or 0 for value in values], height, label=_label(name))
        axes.set_yticks(range(len(labels)), list(map(_label, labels)))
        axes.invert_yaxis()
        axes.locator_params("x", nbins=6)
        _finish(axes, series, unit, sideways=True)
    return drawing.svg


def lines(positions: Sequence[Any], series: Series, unit: str) -> Markup:
    """A line for each series, over numbers or times. An unknown value leaves a break."""
    with (drawing := _Drawing()).axes() as axes:
        for name, values in series.items():
            heights = [float("nan") if value is None else value for value in values]
            axes.plot(
                positions,
                heights,
                label=_label(name),
                linewidth=1.3,
                marker="." if len(positions) < 40 else "",
            )
        if isinstance(positions[0], date):
            zone = getattr(positions[0], "tzinfo", None)
            ticks: Any = dates.AutoDateLocator(zone, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(ticks)
            days = (positions[-1] - positions[0]).days
            form = "%b %Y" if days > 300 else "%-d %b" if days > 4 else "%-d %b\n%H:%M"
            axes.xaxis.set_major_formatter(dates.DateFormatter(form, zone))  # type: ignore[no-untyped-call]
        axes.set_ylim(bottom=0)
        _finish(axes, series, unit)
    return drawing.svg
