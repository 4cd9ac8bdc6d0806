"""The voice experts, the challenge and enrolment, for one pack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from doorward.arrays import Arrays, Floats, Ints, nest, stack, unnest
from doorward.errors import DoorwardError
from doorward.media import DIGITS, Words
from doorward.reasons import ADVICE, Reason
from doorward.voice import client as clients
from doorward.voice.challenge import leads
from doorward.voice.detector import Detector
from doorward.voice.features import features_of
from doorward.voice.likelihood import LikelihoodRatios
from doorward.voice.offsets import OffsetGallery, Offsets
from doorward.voice.probe import LEAST_ENROLMENT_SNR_DB, VoiceProbe
from doorward.voice.spectrum import boundary_s
from doorward.voice.sphericity import Sphericity, SphericityGallery
from doorward.voice.stream import VoiceStream
from doorward.voice.street import in_streets
from doorward.voice.words import Alignment, World, forms

__all__ = ["Reading", "VoiceExperts", "VoiceGallery", "VoiceProbe", "VoiceStream"]

# In nats: how much better another digit must fit, in an enrolment, before the recording is refused.
_ENROLMENT_ALLOWANCE = 180.0


@dataclass(frozen=True)
class Reading:
    said_prompt: bool
    margin: float  # nats to spare; negative if the prompt was not said
    spans_s: Floats  # (words, 2) when each word starts and stops, on the capture's clock


@dataclass(frozen=True)
class VoiceGallery:
    sphericity: SphericityGallery
    hmm: OffsetGallery | LikelihoodRatios


class VoiceExperts:
    def __init__(self, part: Arrays) -> None:
        groups = unnest(part)
        self._projection = groups["settings"].get("projection")
        self._digit_scores = str(groups["settings"]["digit_scores"])
        self._detector = Detector(groups["detector"])
        self._world = World.from_arrays(groups["world"])
        self._sphericity = Sphericity(groups["sphericity"])
        self._offsets = Offsets(self._world, groups["offsets"]) if self._digit_scores == "offsets" else None

    def stream(self, words: Words) -> VoiceStream:
        return VoiceStream(words, self._detector, self._world, self._projection)

    def enrolment_problems(self, probes: Sequence[VoiceProbe]) -> list[Reason | None]:
        problems = [_enrolment_problem(probe) for probe in probes]
        # A wrong recording also spoils the models that check the others, so the worst goes first.
        while usable := [index for index, problem in enumerate(problems) if problem is None]:
            margins = self._enrolment_margins([probes[index] for index in usable])
            if min(margins) > 0:
                break
            problems[usable[int(np.argmin(margins))]] = Reason.WRONG_DIGITS
        return problems

    def enrol(self, probes: Sequence[VoiceProbe]) -> Arrays:
        """Raises DoorwardError for an unusable recording, or if a digit is never said."""
        said = {word if word != "oh" else "0" for probe in probes for word in probe.words}
        if missing := [digit for digit in DIGITS if digit not in said]:
            raise DoorwardError(
                f"The enrolment never says {', '.join(missing)}. Add recordings, so that each digit from "
                "0 to 9 is said, at best three times."
            )
        if strange := sorted(said - set(DIGITS)):
            raise DoorwardError(f"The enrolment's words include {', '.join(strange)}. Give digits only.")
        for number, probe in enumerate(probes, 1):
            if probe.problem:
                raise DoorwardError(
                    f"Recording {number} of the enrolment is of no use: {ADVICE[probe.problem]}."
                )
        native = clients.speaks_world_language(self._world, probes)
        return self.template(probes, native=native, for_streets=True)

    def template(self, probes: Sequence[VoiceProbe], *, native: bool, for_streets: bool = False) -> Arrays:
        """`enrol` without its checks, for background people who never said some digits."""
        alignments = clients.segment(self._world, probes, native)
        groups = {"sphericity": self._sphericity.enrol([probe.features for probe in probes])}
        if self._offsets and for_streets:
            client = self._adapted_to_streets(probes, alignments, native)
        else:
            client = clients.adapt(self._world, probes, alignments, native=native)
        if self._offsets:
            groups["offsets"] = self._offsets.enrol(probes, alignments, native)
        else:
            client = clients.retrain(self._world, client, probes, alignments)
        return nest({**groups, "client": client.to_arrays()})

    def gallery(self, templates: Sequence[Arrays]) -> VoiceGallery:
        def stacked(group: str) -> Arrays:
            names = [name for name in templates[0] if name.startswith(f"{group}/")]
            return unnest(stack([{name: template[name] for name in names} for template in templates]))[group]

        sphericity = SphericityGallery(**stacked("sphericity"))
        if self._offsets:
            return VoiceGallery(sphericity, OffsetGallery(self._offsets, templates))
        per_frame = self._digit_scores == "average"
        return VoiceGallery(sphericity, LikelihoodRatios(self._world, stacked("client"), per_frame=per_frame))

    def score(
        self, probe: VoiceProbe, gallery: VoiceGallery, people: Ints | None = None
    ) -> dict[str, Floats]:
        """For these rows of the gallery, or all. None for a probe with a problem; `hmm` only for digits."""
        if probe.problem or probe.alignment is None:
            return {}
        everyone = self._sphericity.score(probe.features, gallery.sphericity)
        people = np.arange(len(everyone)) if people is None else people
        scores = {"sphericity": everyone[people]}
        if _all_digits(probe.words):
            scores["hmm"] = gallery.hmm.score(probe, probe.alignment, people)
        return scores

    def read(self, probe: VoiceProbe, template: Arrays | None) -> Reading:
        """Check the prompt by this person's digits, or with no template by the world's alone."""
        if probe.alignment is None:
            return Reading(False, -np.inf, np.full((len(probe.words), 2), probe.sound.time_s))
        fits = probe.fits
        if template is not None:
            fits = clients.Client.from_arrays(unnest(template)["client"]).fits(probe)
        alignment = self._world.align(fits, probe.words)
        assert alignment, "The sound is long enough for the words, whoever's models read it."
        margin = -np.inf
        if _all_digits(probe.words):
            margin = leads(self._world, fits, probe.words).margin(probe.features, alignment.spans)
        said_prompt = margin > 0 and probe.problem is None
        return Reading(said_prompt, margin, probe.sound.time_s + boundary_s(alignment.spans))

    def _adapted_to_streets(
        self, probes: Sequence[VoiceProbe], alignments: Sequence[Alignment], native: bool
    ) -> clients.Client:
        """Each recording counts half as it is, and half under noise."""
        heard, places, weights = list(probes), list(alignments), [0.5] * len(probes)
        for probe, alignment in zip(probes, alignments, strict=True):
            copies = in_streets(probe.sound.samples)
            for samples in copies:
                heard.append(replace(probe, features=features_of(self._detector, self._projection, samples)))
                places.append(alignment)
                weights.append(0.5 / len(copies))
        return clients.adapt(self._world, heard, places, native=native, weights=weights)

    def _enrolment_margins(self, probes: Sequence[VoiceProbe]) -> list[float]:
        """Read each recording by models of the others. Negative for one with a wrong or missing digit."""
        world = self._world
        native = clients.speaks_world_language(world, probes)
        alignments = clients.segment(world, probes, native)
        margins = []
        for index, probe in enumerate(probes):
            weights = [float(other != index) for other in range(len(probes))]
            client = clients.adapt(world, probes, alignments, native=native, weights=weights)
            heard = [client.counts[world.starts[list(forms(word))]].any() for word in probe.words]
            # In another language, a digit that no other recording holds cannot be checked.
            if not native and not all(heard):
                margins.append(np.inf)
                continue
            found = leads(world, client.fits(probe) if client.counts.any() else probe.fits, probe.words)
            doubt = np.maximum(-found.over_rivals, 0).sum() + np.maximum(-found.over_nothing, 0).sum()
            margins.append(_ENROLMENT_ALLOWANCE - float(doubt))
        return margins


def _all_digits(words: Words) -> bool:
    return bool(words) and all(map(forms, words))


def _enrolment_problem(probe: VoiceProbe) -> Reason | None:
    if probe.problem:
        return probe.problem
    if probe.features.snr_db < LEAST_ENROLMENT_SNR_DB:
        return Reason.TOO_NOISY
    return None if _all_digits(probe.words) else Reason.WRONG_DIGITS
