"""The default text-dependent score: does the voice differ from the world's in the way that the client's does?

In each HMM state, the spectrum's offset from the world's is compared with the client's offset there. Their
product is the leading term of the client-to-world log-likelihood ratio. Dividing by both lengths leaves a
cosine, whose scale for impostors barely moves with the person, the microphone or the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorward import hmm
from doorward.arrays import Arrays, Floats, Ints
from doorward.voice.features import Features
from doorward.voice.probe import VoiceProbe
from doorward.voice.spectrum import BANDS
from doorward.voice.words import GAP, WORST_FRAME, Alignment, World, forms

# The offset that all states share is as much the microphone's as the voice's, so it counts for little.
_COLOUR_WEIGHT = 0.15
# Two people who speak another language share an offset from the world's: the language. See docs/voice.md.
_SHARED_LANGUAGE_COSINE = 0.2
# Softens the choice of the world's states that stand in for a sound of another language.
_STAND_IN_SHARPNESS = 0.5


@dataclass(frozen=True)
class StateSpectra:
    """The mean spectrum in each state. Any `...` is a batch."""

    counts: Floats  # (..., states) frames
    spectra: Floats  # (..., states, BANDS)
    trust: Floats  # (..., states, BANDS)

    @classmethod
    def of(cls, features: Sequence[Features], states: Ints, wanted: Ints) -> "StateSpectra":
        """`states` is (..., frames), for the frames of all `features` in turn. Only `wanted` are kept."""
        members = (states[..., None, :] == wanted[:, None]).astype(np.float32)
        counts = members.sum(axis=-1)
        values = np.concatenate([np.hstack([each.spectra, each.trust]) for each in features])
        means = (members.reshape(-1, len(values)) @ values).reshape(*counts.shape, -1)
        means /= np.maximum(counts, 1)[..., None]
        return cls(counts, means[..., :BANDS], means[..., BANDS:])

    def offsets(self, centres: Floats) -> tuple[Floats, Floats]:
        """From `centres`: each state's own part (..., states, BANDS), and what all share (..., BANDS)."""
        weights = np.sqrt(self.counts)[..., None, :]
        offsets = self.spectra - centres
        # A band that was never heard has no colour.
        colour = weights @ (offsets * self.trust) / (weights @ (self.trust + np.float32(0.01)) + 1e-6)
        return (offsets - colour) * self.trust, colour[..., 0, :]


class Offsets:
    def __init__(self, world: World, arrays: Arrays) -> None:
        self.world = world
        self.centres = arrays["centres"]  # (word states, BANDS) the world's spectra
        # Each (BANDS, BANDS). They shrink what varies between one person's sayings, microphones and noises.
        self._state_whitening = arrays["state_whitening"]
        self._colour_whitening = arrays["colour_whitening"]

    def enrol(self, probes: Sequence[VoiceProbe], alignments: Sequence[Alignment], native: bool) -> Arrays:
        states = np.concatenate([alignment.states for alignment in alignments])
        every = np.arange(self.world.word_states)
        centres = self.centres
        if not native:
            likeness = np.exp(_STAND_IN_SHARPNESS * np.hstack([probe.fits.states for probe in probes]))
            stand_ins = (states == every[:, None]) @ (likeness / likeness.sum(axis=0)).T
            centres = stand_ins @ centres / np.maximum(stand_ins.sum(axis=1, keepdims=True), 1e-6)
        directions, colour = self.directions(
            StateSpectra.of([p.features for p in probes], states, every), centres
        )
        arrays = {"centres": centres, "directions": directions, "colour": colour}
        return {name: array.astype(np.float16) for name, array in arrays.items()}

    def directions(self, heard: StateSpectra, centres: Floats) -> tuple[Floats, Floats]:
        offsets, colour = heard.offsets(centres)
        whitened = (offsets.reshape(-1, BANDS) @ self._state_whitening).reshape(offsets.shape)
        return _unit(whitened), _unit(colour @ self._colour_whitening)


class OffsetGallery:
    """Those who speak the pack's language share the world's segmentation. Each other needs their own."""

    def __init__(self, offsets: Offsets, templates: Sequence[Arrays]) -> None:
        """The templates are read in place: a probe needs few states of few people, and a copy is large."""
        self._offsets, self._templates = offsets, templates
        self._native = np.array([template["client/native"] for template in templates])

    def score(self, probe: VoiceProbe, alignment: Alignment, people: Ints) -> Floats:
        scores, native = np.empty(len(people)), self._native[people]
        if native.any():
            said = np.unique(alignment.states[alignment.states != GAP])
            heard = StateSpectra.of([probe.features], alignment.states, said)
            scores[native] = self._cosines(heard, self._offsets.centres[said], said, people[native])
        if not native.all():
            foreign = people[~native]
            said, states = self._own_states(probe, foreign)
            heard = StateSpectra.of([probe.features], states, said)
            cosines = self._cosines(heard, self._gather("offsets/centres", foreign, said), said, foreign)
            scores[~native] = (cosines - _SHARED_LANGUAGE_COSINE) / (1 - _SHARED_LANGUAGE_COSINE)
        return scores

    def _gather(self, name: str, people: Ints, states: Ints | slice = slice(None)) -> Floats:
        """(people, states, ...)"""
        arrays = np.array([self._templates[person][name] for person in people.tolist()])
        return np.ascontiguousarray(arrays[:, states], np.float32)

    def _cosines(self, heard: StateSpectra, centres: Floats, said: Ints, people: Ints) -> Floats:
        directions, colour = self._offsets.directions(heard, centres)
        weights = np.sqrt(heard.counts) * heard.trust.mean(axis=-1)
        known = weights * (self._gather("client/counts", people, said) > 0)
        # A form of zero that was not enrolled says nothing, but a prompt of little else proves little.
        total = np.maximum(known.sum(axis=-1), weights.sum(axis=-1) / 2 + 1e-6)
        by_state = np.vecdot(self._gather("offsets/directions", people, said), directions)
        by_colour = np.vecdot(self._gather("offsets/colour", people), colour)
        both = (by_state * known).sum(axis=-1) / total + _COLOUR_WEIGHT * by_colour
        return np.asarray(both / (1 + _COLOUR_WEIGHT))

    def _own_states(self, probe: VoiceProbe, people: Ints) -> tuple[Ints, Ints]:
        """The prompt's states, and (people, frames) each frame's state by each foreign client's models."""
        words = [self._offsets.world.states_of(forms(word)[0]) for word in probe.words]
        chain = np.concatenate([[GAP], *(np.append(states, GAP) for states in words)])
        means, variances = (
            self._gather(name, people, chain).swapaxes(0, 1)[:, :, None]
            for name in ("client/means", "client/variances")
        )
        ones = np.ones(means.shape[:-1], np.float32)
        coefficients = hmm.Model(ones, means, variances, ones).coefficients()
        emissions = hmm.component_scores(coefficients, hmm.powers(probe.features.frames))[0]
        np.maximum(emissions, probe.fits.best - WORST_FRAME, out=emissions)
        emissions[chain == GAP] = probe.fits.best + probe.fits.gap
        return np.unique(np.concatenate(words)), chain[hmm.align_chains(np.moveaxis(emissions, -1, 0)).T]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-9))[..., None])
