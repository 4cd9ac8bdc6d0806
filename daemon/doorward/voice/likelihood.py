"""The papers' text-dependent score: client against world, digit by digit (Ben-Yacoub, equations 6 and 7)."""

import numpy as np

from doorward import hmm
from doorward.arrays import Arrays, Floats, Ints
from doorward.voice.probe import VoiceProbe
from doorward.voice.words import Alignment, World


class LikelihoodRatios:
    def __init__(self, world: World, clients: Arrays, *, per_frame: bool) -> None:
        """`per_frame` averages as equation 6 does. Otherwise the digits' likelihoods multiply (Jourlin)."""
        self._world, self._per_frame = world, per_frame
        means, variances, self._stay = (
            clients[name].astype(np.float32).swapaxes(0, 1) for name in ("means", "variances", "stay")
        )
        weights = np.ones_like(self._stay)[..., None]
        self._coefficients = hmm.Model(
            weights, means[:, :, None], variances[:, :, None], self._stay
        ).coefficients()

    def score(self, probe: VoiceProbe, alignment: Alignment, people: Ints) -> Floats:
        """(people,) for the world's segmentation of the probe."""
        frames = probe.features.frames
        world_emissions = self._world.log_emissions(frames)
        ratios = []
        for first, stop in alignment.spans:
            states = self._world.states_of(self._world.form_of(alignment.states[first]))
            chain = hmm.Graph.chain(states.tolist())
            coefficients = self._coefficients[:, states[:, None], people]
            emissions = hmm.component_scores(coefficients, hmm.powers(frames[first:stop]))[0]
            clients = hmm.viterbi(chain, emissions, self._stay[states[:, None], people])
            world = hmm.viterbi(chain, world_emissions[states, first:stop], self._world.model.stay[states])
            ratios.append(
                (clients - world) / ((stop - first) * len(alignment.spans) if self._per_frame else 1)
            )
        return np.asarray(np.sum(ratios, axis=0))
