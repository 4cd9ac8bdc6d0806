"""The one path from frames and samples to evidence, for the door, the demo and evaluation alike."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from doorward.arrays import Arrays, Floats, Ints
from doorward.face.experts import FaceExperts
from doorward.face.networks import Networks
from doorward.formats.pack import Pack, Template
from doorward.lips.experts import LipExperts, Utterance
from doorward.media import Frame, Sound, Words
from doorward.reasons import Reason
from doorward.verify.calibration import Calibration, log_ratios
from doorward.verify.evidence import EXPERTS, Candidate, Evidence
from doorward.verify.fusion import Fusion
from doorward.verify.take import Probe, Take
from doorward.voice.experts import VoiceExperts

# Face and voice rank people. The digits and the lips are then examined for this many, and for each claim.
SHORTLIST = 2
# The voice is scored for this many of the likeliest faces, and for each claim. Even on the largest site,
# the rest are less like the visitor than one stranger in a hundred, so the face's floor would refuse them.
FINALISTS = 100


class Verifier:
    def __init__(self, pack: Pack, networks: Networks, templates: Mapping[str, Template]) -> None:
        self.face = FaceExperts(pack.parts["face"], networks)
        self.voice = VoiceExperts(pack.parts["voice"])
        self.lips = LipExperts(pack.parts["lips"])
        self._calibration = Calibration(**pack.parts["calibration"])
        self.fusion = Fusion(pack.parts["fusion"])
        self._people, self._templates = list(templates), list(templates.values())
        self._row_of = {person: row for row, person in enumerate(templates)}
        self._face_rows, faces = self._having("face")
        self._voice_rows, voices = self._having("voice")
        self._faces = self.face.gallery(faces) if faces else None
        self._voices = self.voice.gallery(voices) if voices else None

    def start(self, words: Words) -> Take:
        return Take(self.face.stream(), self.lips.stream(), self.voice.stream(words))

    def observe(self, items: Iterable[Frame | Sound], words: Words, *, until_answered: bool = False) -> Probe:
        """Take a whole recording or, as the door does, only as much as it takes to hear the answer."""
        take = self.start(words)
        for item in items:
            take.push(item)
            if until_answered and take.answered:
                break
        return take.finish()

    def enrolment_problems(self, probes: Sequence[Probe]) -> list[Reason | None]:
        """For each of one person's recordings, why it is not good enough to enrol."""
        voices = [probe.voice for probe in probes if probe.voice]
        voice_problems = iter(self.voice.enrolment_problems(voices) if voices else ())
        problems = []
        for probe in probes:
            found = (
                self.face.enrolment_problem(probe.face) if probe.face else None,
                probe.lips.problem if probe.lips and probe.voice else None,
                next(voice_problems) if probe.voice else None,
            )
            problems.append(next(filter(None, found), None))
        return problems

    def enrol(self, probes: Sequence[Probe]) -> Template:
        """Templates for each trait that the recordings hold. Raises DoorwardError if digits are missing."""
        usable = [probe.usable() for probe in probes]
        template: dict[str, Arrays] = {}
        if faces := [probe.face for probe in usable if probe.face]:
            template["face"] = self.face.enrol(faces)
        if voices := [probe.voice for probe in usable if probe.voice]:
            template["voice"] = self.voice.enrol(voices)
        if utterances := [each for probe in usable if (each := self.read(probe, template)[1])]:
            template["lips"] = self.lips.enrol(utterances)
        return template

    def read(self, usable: Probe, template: Template) -> tuple[bool | None, Utterance | None]:
        """Whether this person said the prompt, and the lips with the digits' places as they say them."""
        if not usable.voice or not usable.voice.words or "voice" not in template:
            return None, None
        reading = self.voice.read(usable.voice, template["voice"])
        if not usable.lips:
            return reading.said_prompt, None
        return reading.said_prompt, Utterance(
            usable.lips, usable.voice.sound, usable.voice.words, reading.spans_s
        )

    def judge(self, probe: Probe, claims: Iterable[str] = ()) -> Evidence:
        usable = probe.usable()
        candidates: list[Candidate] = []
        if self._people:
            claimed = [self._row_of[claim] for claim in claims if claim in self._row_of]
            scores = self._score_everyone(usable, claimed)
            ranked = self._best_first(scores, usable) if len(scores) > SHORTLIST else np.arange(len(scores))
            rows = {*ranked[:SHORTLIST].tolist(), *claimed}
            candidates = self._examine(usable, sorted(rows), scores)
            candidates.sort(key=lambda each: np.inf if each.impostor_rate is None else each.impostor_rate)
        return Evidence(
            problems=probe.problems,
            has_video=probe.lips is not None,
            has_sound=probe.voice is not None,
            quality=probe.quality,
            searched=len(self._people),
            candidates=tuple(candidates),
        )

    def _having(self, trait: str) -> tuple[Ints, list[Arrays]]:
        rows = np.flatnonzero([trait in template for template in self._templates])
        return rows, [self._templates[row][trait] for row in rows]

    def _score_everyone(self, usable: Probe, claimed: list[int]) -> Floats:
        """(people, experts), NaN for what could not be scored, and for those whom the face rules out."""
        scores = np.full((len(self._people), len(EXPERTS)), np.nan)
        if usable.face and self._faces is not None:
            for expert, column in self.face.score(usable.face, self._faces).items():
                scores[self._face_rows, EXPERTS.index(expert)] = column
        if usable.voice and self._voices is not None:
            ruled_out = np.zeros(len(scores), bool)
            if usable.face and len(self._face_rows) > FINALISTS:
                ruled_out[self._face_rows[self._best_first(scores[self._face_rows], usable)[FINALISTS:]]] = (
                    True
                )
                ruled_out[claimed] = False
                scores[ruled_out] = np.nan
            people = np.flatnonzero(~ruled_out[self._voice_rows])
            for expert, column in self.voice.score(usable.voice, self._voices, people).items():
                scores[self._voice_rows[people], EXPERTS.index(expert)] = column
        return scores

    def _best_first(self, scores: Floats, usable: Probe) -> Ints:
        """The rows of `scores`, with those last that have none."""
        ratios = log_ratios(*self._calibration.standardise(scores, usable.quality))
        log_rates = self.fusion.log_impostor_rates(self.fusion.fuse(ratios), ~np.isnan(ratios))
        return np.lexsort((log_rates, np.isnan(scores).all(axis=1)))

    def _examine(self, usable: Probe, rows: list[int], everyones_scores: Floats) -> list[Candidate]:
        scores = everyones_scores[rows]
        checks = [self._check(usable, self._templates[row]) for row in rows]
        scores[:, EXPERTS.index("lips")] = [lips for _, _, lips in checks]
        standard, separations = self._calibration.standardise(scores, usable.quality)
        ratios = log_ratios(standard, separations)
        fused = self.fusion.fuse(ratios)
        log_rates = self.fusion.log_impostor_rates(fused, ~np.isnan(ratios))
        trait_rate = self._calibration.trait_impostor_rate
        return [
            Candidate(
                person=self._people[row],
                scores=_by_expert(scores[each]),
                log_ratios=_by_expert(ratios[each]),
                fused=None if np.isnan(fused[each]) else float(fused[each]),
                impostor_rate=None if np.isnan(fused[each]) else float(10 ** log_rates[each]),
                face_impostor_rate=trait_rate("face", standard[each], separations[each]),
                voice_impostor_rate=trait_rate("voice", standard[each], separations[each]),
                said_prompt=said_prompt,
                live=live,
            )
            for each, (row, (said_prompt, live, _)) in enumerate(zip(rows, checks, strict=True))
        ]

    def _check(self, usable: Probe, template: Template) -> tuple[bool | None, bool | None, float]:
        """Whether this person said the prompt, whether their lips did, and their lips' score or NaN."""
        said_prompt, utterance = self.read(usable, template)
        if not utterance or "lips" not in template:
            return said_prompt, False if utterance else None, np.nan
        scores = self.lips.score(utterance, self.lips.gallery([template["lips"]]))
        live = self.lips.liveness(utterance, template["lips"]).live
        return said_prompt, live, scores["lips"][0] if scores else np.nan


def _by_expert(values: Floats) -> dict[str, float]:
    return {expert: float(value) for expert, value in zip(EXPERTS, values, strict=True) if np.isfinite(value)}
