"""A site's own error rates, from its enrolment recordings. They change no threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scipy.special import betaincinv

from doorward.door.policy import mismatch
from doorward.errors import DoorwardError
from doorward.face.networks import Networks
from doorward.formats.pack import Pack, Template
from doorward.verify.evidence import Candidate
from doorward.verify.take import Probe
from doorward.verify.verifier import Verifier
from doorward_trainer.site.clips import Clip


@dataclass(frozen=True)
class PersonTrials:
    person: str
    recognised: list[bool]  # for each recording, by a template made from the person's other recordings
    taken_for_another: list[bool]  # for each recording, in a search of everyone else
    nearest: Candidate | None  # the other person whom any recording came closest to


class SiteTrials:
    def __init__(
        self, pack: Pack, networks: Networks, templates: Mapping[str, Template], rate: float
    ) -> None:
        self._pack, self._networks = pack, networks
        self._everyone = Verifier(pack, networks, templates)
        self._rate, self._people = rate, len(templates)

    def of(self, person: str, clips: Sequence[Clip]) -> PersonTrials:
        probes = [self._everyone.observe(clip.items(), clip.words) for clip in clips]
        held_out = [
            self._recognised(probe, probes[:at] + probes[at + 1 :]) for at, probe in enumerate(probes)
        ]
        others = [other for probe in probes if (other := self._nearest_other(person, probe))]
        return PersonTrials(
            person,
            [each for each in held_out if each is not None],
            [mismatch(other, self._rate / (self._people - 1)) is None for other in others],
            min(others, key=closeness, default=None),
        )

    def _nearest_other(self, person: str, probe: Probe) -> Candidate | None:
        candidates = self._everyone.judge(probe).candidates
        return next((each for each in candidates if each.person != person and each.fused is not None), None)

    def _recognised(self, probe: Probe, rest: Sequence[Probe]) -> bool | None:
        """None where the other recordings are not enough for a template of the same traits."""
        try:
            template = self._everyone.enrol(rest)
        except DoorwardError:
            return None
        (own,) = Verifier(self._pack, self._networks, {"": template}).judge(probe).candidates
        return None if own.fused is None else mismatch(own, self._rate / self._people) is None


def closeness(candidate: Candidate) -> float:
    """Lower is closer."""
    return 1.0 if candidate.impostor_rate is None else candidate.impostor_rate


def upper_bound(errors: int, trials: int) -> float:
    """The highest rate that these independent trials leave possible at 95% confidence (Clopper-Pearson)."""
    return 1.0 if errors == trials else float(betaincinv(errors + 1, trials - errors, 0.95))
