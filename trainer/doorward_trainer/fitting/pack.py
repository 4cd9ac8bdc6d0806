"""Putting a pack together: each trait's models, their calibration, and the fusion."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.capture.files import read_frames
from doorward.door.policy import DEFAULT_FALSE_ACCEPT_RATE
from doorward.errors import DoorwardError
from doorward.face.networks import Networks
from doorward.formats.pack import Pack, Recipe
from doorward.verify.calibration import Calibration
from doorward.verify.evidence import EXPERTS, EXPERTS_OF_TRAIT
from doorward.verify.fusion import Fusion
from doorward.voice.experts import VoiceExperts
from doorward_trainer.fitting.calibration import Panel, fit_calibration, store_trials, stored_trials
from doorward_trainer.fitting.face import fit_face
from doorward_trainer.fitting.fitted import Fitted
from doorward_trainer.fitting.lips import fit_lips
from doorward_trainer.fitting.thresholds import fit_fusion, fused_columns, fusion_part, paired_trials
from doorward_trainer.fitting.voice import fit_voice
from doorward_trainer.fusion import to_onnx
from doorward_trainer.manifest import Row

FUSION_OF_RECIPE = {"default": "default", "paper": "bayes"}

Parts = dict[str, Arrays]


def rows_by_trait(background: Sequence[Row]) -> dict[str, list[Row]]:
    """The traits that these rows can refit, and the rows for each."""
    faces = [row for row in background if row.face]
    chosen = {"face": faces, "voice": [row for row in background if row.voice]}
    if any(
        row.face and row.voice and len(list(itertools.islice(read_frames(row.face), 2))) > 1 for row in faces
    ):
        chosen["lips"] = faces
    return {trait: rows for trait, rows in chosen.items() if rows}


def fit_traits(
    rows: Mapping[str, Sequence[Row]], recipe: Recipe, networks: Networks, base: Mapping[str, Arrays]
) -> Parts:
    """The parts of `base`, with those of each trait in `rows` fitted anew. They still need `calibrate`."""
    parts = dict(base)
    if "face" in rows:
        parts |= trait_parts("face", fit_face(rows["face"], recipe, networks))
    if "voice" in rows:
        parts |= trait_parts("voice", fit_voice(rows["voice"], recipe, base.get("voice")))
    if "lips" in rows:
        parts |= trait_parts("lips", fit_lips(rows["lips"], recipe, networks, VoiceExperts(parts["voice"])))
    return parts


def trait_parts(trait: str, fitted: Fitted) -> Parts:
    return {trait: fitted.part, f"{trait}-trials": store_trials(fitted.trials)}


@dataclass(frozen=True)
class Calibrated:
    pack: Pack
    calibration: Calibration
    genuine: Floats  # (trials, experts) the log ratios that the fusion was fitted on
    impostors: Floats

    def export(self, method: str) -> bytes:
        """Another fusion, fitted on the same trials, as ONNX."""
        return to_onnx(fit_fusion(method, self.genuine, self.impostors, fused_columns(self.calibration)))

    def genuine_passing(self) -> int:
        """How many of the genuine trials reach the fused threshold at the default rate."""
        fusion = Fusion(self.pack.parts["fusion"])
        log_rates = fusion.log_impostor_rates(fusion.fuse(self.genuine), ~np.isnan(self.genuine))
        return int((10**log_rates <= DEFAULT_FALSE_ACCEPT_RATE).sum())


def calibrate(
    recipe: Recipe,
    parts: Mapping[str, Arrays],
    *,
    method: str | None = None,
    experts: Sequence[str] = EXPERTS,
    development: Panel | None = None,
) -> Calibrated:
    """Fit score mappings, fusion and thresholds: on `development`, and on the parts' trials for the rest."""
    panels = [development.keeping(development.experts)] if development else []
    covered = panels[0].experts if panels else []
    for trait, own in EXPERTS_OF_TRAIT.items():
        panel = Panel.of_trait(trait, stored_trials(parts[f"{trait}-trials"]))
        panels.append(panel.keeping([expert for expert in own if expert not in covered]))
    panels = [kept for panel in panels if (kept := panel.keeping(experts)).experts]
    if not panels:
        raise DoorwardError(
            f"The {recipe} recipe has no scores of {', '.join(experts)}. Choose other experts."
        )
    calibration = fit_calibration(panels)
    genuine, impostors = paired_trials(panels, calibration)
    method = method or FUSION_OF_RECIPE[recipe]
    estimator = fit_fusion(method, genuine, impostors, fused_columns(calibration))
    fitted = {
        "calibration": dataclasses.asdict(calibration),
        "fusion": fusion_part(method, estimator, calibration),
    }
    return Calibrated(Pack(recipe, {**parts, **fitted}), calibration, genuine, impostors)
