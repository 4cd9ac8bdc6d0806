"""The report's charts, as SVG."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from doorward.arrays import Floats
from doorward_trainer.evaluation.metrics import det_points
from doorward_trainer.evaluation.score_files import ScoreTable
from doorward_trainer.report.summary import WEIGHTS, WeightCurve

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, AMBER, GREY = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#777777"
)  # fmt: skip
_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, AMBER, GREY)
_DASHES = ("-", "--", ":")
_DET_TICKS = np.array([0.00001, 0.0001, 0.001, 0.01, 0.05, 0.2, 0.5])
_BINS = 50


@contextmanager
def _chart(width_in: float, height_in: float, svg: io.BytesIO) -> Iterator[Axes]:
    style = {
        "text.parse_math": False,  # a name with dollar signs is a name
        "svg.fonttype": "none",  # the browser draws the text, so any script shows
        "svg.hashsalt": "doorward",  # the same trials give the same bytes
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "grid.color": "#e4e4e4",
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure((width_in, height_in), layout="constrained")
        yield figure.add_subplot()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})


def det_chart(test: ScoreTable, systems: Mapping[str, Floats], emphasised: str | None) -> bytes:
    """On normal-deviate axes, which end where one error would stand: a rate of zero is drawn at the edge."""
    floors = [min(0.5 / kind.sum(), 0.005) for kind in (test.impostor, test.genuine)]
    svg = io.BytesIO()
    with _chart(5.4, 4.0, svg) as axes:
        lines = []
        for index, (name, scores) in enumerate(systems.items()):
            _, fa, fr = det_points(*test.split(scores))
            x, y = (ndtri(np.clip(rate, floor, 0.9999)) for rate, floor in zip((fa, fr), floors, strict=True))
            colour, width = ("black", 2.0) if name == emphasised else (_COLOURS[index % len(_COLOURS)], 1.2)
            dashes = "-" if name == emphasised else _DASHES[index // len(_COLOURS)]
            lines += axes.plot(x, y, dashes, color=colour, linewidth=width)
        axes.axline((0, 0), slope=1, color="#bbbbbb", linewidth=0.8, linestyle="--", zorder=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ndtri(_DET_TICKS), [f"{100 * tick:g}" for tick in _DET_TICKS])
        axes.set(xlim=(ndtri(floors[0]) - 0.06, 0.25), ylim=(ndtri(floors[1]) - 0.06, 0.25))
        axes.set(xlabel="False accepts (%)", ylabel="False rejects (%)")
        axes.grid()
        axes.legend(lines, [_short(name) for name in systems], loc="upper left", bbox_to_anchor=(1, 1))
    return svg.getvalue()


def histogram(test: ScoreTable, name: str, threshold: float) -> bytes:
    """Each kind of trial sums to 100%. The outermost bars also hold the few scores beyond them."""
    scores = test.systems[name]
    kinds = [
        ("impostor", ORANGE, test.impostor),
        ("genuine", BLUE, test.genuine),
        ("attack", "black", test.attack),
    ]
    present = [(label, colour, scores[kind & ~np.isnan(scores)]) for label, colour, kind in kinds]
    present = [kind for kind in present if kind[2].size]
    ends = np.array([np.quantile(values, [0.002, 0.998]) for *_, values in present] or [np.zeros(2)])
    margin = 0.02 * np.ptp(ends) + 1e-9 * np.abs(ends).max() or 0.5
    edges = np.linspace(ends.min() - margin, ends.max() + margin, _BINS + 1)
    svg = io.BytesIO()
    with _chart(3.6, 2.6, svg) as axes:
        for label, colour, values in present:
            shares = 100 * np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / values.size
            axes.stairs(shares, edges, fill=label != "attack", color=colour, alpha=0.6, label=label)
        if not np.isnan(threshold):
            axes.axvline(threshold, color="black", linestyle="--", linewidth=1)
        axes.set(xlabel="Score", ylabel="Trials (%)")
        axes.set_title(_short(name), loc="left", fontweight="bold", pad=18)
        if present:
            # Above the bars, which could be anywhere.
            axes.legend(loc="lower left", bbox_to_anchor=(-0.03, 0.97), ncols=3, handlelength=1)
    return svg.getvalue()


def weight_chart(curve: WeightCurve) -> bytes:
    svg = io.BytesIO()
    with _chart(5.4, 3.0, svg) as axes:
        for label, colour, rates in zip(
            ("FA", "FR", "EER"), (ORANGE, BLUE, "black"), curve.rates.T, strict=True
        ):
            axes.plot(WEIGHTS, 100 * rates, color=colour, label=label, clip_on=False)
        if curve.chosen is not None:
            axes.axvline(curve.chosen, color=GREY, linestyle="--", label=f"chosen: {curve.chosen:.2f}")
        axes.set(xlim=(0, 1), ylim=(0, max(105 * curve.rates.max(), 1)), ylabel="Errors (%)")
        axes.set_xlabel(f"Weight of {_short(curve.first)}; {_short(curve.second)} has the rest")
        axes.grid()
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return svg.getvalue()


def _short(name: str) -> str:
    """Control characters are not allowed in SVG, and a long name would squeeze the chart away."""
    printable = "".join(character if character.isprintable() else " " for character in name)
    return printable if len(printable) <= 24 else printable[:23] + "\u2026"
