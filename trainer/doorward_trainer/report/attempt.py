"""One attempt as a picture: the matched grid, the lips, the digits' places, and each expert's share."""

import io
import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doorward.arrays import Floats
from doorward.door.policy import Decision
from doorward.formats.pack import Template
from doorward.media import SAMPLE_RATE_HZ, Frame
from doorward.verify.evidence import EXPERTS, Candidate
from doorward.verify.fusion import Fusion
from doorward.verify.take import Probe
from doorward.verify.verifier import Verifier
from doorward.voice.experts import VoiceProbe

FOR, AGAINST, MARK = "#1b7f5c", "#c2410c", "#ffd400"

Frames = Callable[[], Iterable[Frame]]


def draw_attempt(
    verifier: Verifier, probe: Probe, frames: Frames, template: Template, decision: Decision, name: str
) -> bytes:
    """A PNG. `frames` reads the recording again, and `name` is whom `template` belongs to."""
    figure = Figure(figsize=(12, 7), layout="constrained")
    axes = figure.subplot_mosaic([["face", "lips", "lips"], ["face", "sound", "sound"], ["shares"] * 3])
    figure.suptitle(f"As {name}: {decision.reason}", fontsize=15, parse_math=False)
    usable = probe.usable()
    for panel in axes.values():
        panel.set_axis_off()
    if usable.face and "face" in template:
        grid = verifier.face.matched_grid(usable.face, template["face"])
        if grid is not None and usable.face.time_s is not None:
            _draw_grid(axes["face"], _frame_at(frames, usable.face.time_s), grid)
    if probe.voice:
        spans_s = verifier.voice.read(probe.voice, template.get("voice")).spans_s
        _draw_sound(axes["sound"], probe.voice, spans_s)
        if usable.lips and len(spans_s):
            moments = np.abs(usable.lips.times_s[:, None] - spans_s.mean(axis=1)).argmin(axis=0)
            axes["lips"].set_title("Lip contours in the middle of each digit")
            for place, moment in enumerate(moments):
                inset = axes["lips"].inset_axes((place / len(moments), 0, 0.96 / len(moments), 1))
                _draw_lips(
                    inset, _frame_at(frames, usable.lips.times_s[moment]), usable.lips.contours[moment]
                )
    if decision.candidate and decision.candidate.log_ratios:
        _draw_shares(axes["shares"], decision.candidate, verifier.fusion)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def shares(candidate: Candidate, fusion: Fusion) -> dict[str, float]:
    """Shapley values: what each expert adds to the fused score, averaged over the orders of adding them.

    An expert not yet added is undecided: its log ratio is 0. So, whatever the fusion method, the shares sum
    to the fused score less that of an attempt which tells nothing.
    """
    present = list(candidate.log_ratios)
    subsets = [
        frozenset(each) for size in range(len(present) + 1) for each in itertools.combinations(present, size)
    ]
    actual = np.array([candidate.log_ratios.get(name, np.nan) for name in EXPERTS])
    added = np.array([[name in subset for name in EXPERTS] for subset in subsets])
    worth = dict(zip(subsets, fusion.fuse(actual * added).tolist(), strict=True))
    return {
        expert: sum(
            (worth[subset | {expert}] - worth[subset])
            / (len(present) * math.comb(len(present) - 1, len(subset)))
            for subset in subsets
            if expert not in subset
        )
        for expert in present
    }


def _frame_at(frames: Frames, time_s: float) -> Frame:
    return min(frames(), key=lambda frame: abs(frame.time_s - time_s))


def _show_around(axes: Axes, frame: Frame, points: Floats, half_height: float) -> None:
    """`points` is (..., 2) px; `half_height` is in units of their width."""
    flat = points.reshape(-1, 2)
    (x, y), width = flat.mean(axis=0), np.ptp(flat[:, 0])
    axes.imshow(frame.rgb, interpolation="bilinear")
    axes.set(xlim=(x - 0.8 * width, x + 0.8 * width), ylim=(y + half_height * width, y - half_height * width))
    axes.set_axis_off()


def _draw_grid(axes: Axes, frame: Frame, grid: Floats) -> None:
    _show_around(axes, frame, grid, 0.9)
    for lines in (grid, grid.swapaxes(0, 1)):
        axes.plot(lines[..., 0], lines[..., 1], color=MARK, linewidth=0.8, marker=".", markersize=3)
    axes.set_title("The enrolled graph, matched")


def _draw_lips(axes: Axes, frame: Frame, contours: Floats) -> None:
    _show_around(axes, frame, contours, 0.6)
    for contour in contours:
        axes.fill(contour[:, 0], contour[:, 1], fill=False, edgecolor=MARK, linewidth=1)


def _draw_sound(axes: Axes, voice: VoiceProbe, spans_s: Floats) -> None:
    samples = voice.sound.samples
    axes.set_axis_on()
    axes.plot(
        voice.sound.time_s + np.arange(len(samples)) / SAMPLE_RATE_HZ, samples, color="0.3", linewidth=0.4
    )
    for word, (start_s, stop_s) in zip(voice.words, spans_s, strict=True):
        axes.axvspan(start_s, stop_s, facecolor=f"{FOR}22", edgecolor=FOR)
        axes.text(
            (start_s + stop_s) / 2,
            0.86,
            word,
            transform=axes.get_xaxis_transform(),
            size=14,
            parse_math=False,
        )
    axes.set(title="Where the prompted digits fit best", xlabel="seconds", yticks=[])
    axes.margins(x=0, y=0.25)


def _draw_shares(axes: Axes, candidate: Candidate, fusion: Fusion) -> None:
    parts = shares(candidate, fusion)
    labels = [f"{expert} (score {candidate.scores[expert]:.2f})" for expert in parts]
    axes.set_axis_on()
    bars = axes.barh(
        labels, list(parts.values()), color=[FOR if part > 0 else AGAINST for part in parts.values()]
    )
    axes.bar_label(bars, fmt="%+.1f", padding=3)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    checks = {"digits said": candidate.said_prompt, "lips live": candidate.live}
    verdicts = [
        f"{check}: {'yes' if passed else 'no'}" for check, passed in checks.items() if passed is not None
    ]
    axes.set_title("; ".join([f"Each expert's share of the fused score, {candidate.fused:.1f}", *verdicts]))
