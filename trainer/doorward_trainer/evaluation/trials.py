"""Manifest rows through the door's own verifier, in worker processes."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property, partial
from typing import Self, TypeVar

from doorward.capture.files import replay
from doorward.errors import DoorwardError
from doorward.face.networks import Networks
from doorward.formats.pack import Pack, Template
from doorward.media import Frame, Sound
from doorward.reasons import ADVICE
from doorward.verify.evidence import EXPERTS_OF_TRAIT, Evidence
from doorward.verify.take import Probe
from doorward.verify.verifier import Verifier
from doorward_trainer.evaluation.cache import Cache
from doorward_trainer.evaluation.degradation import Degradation
from doorward_trainer.manifest import Row
from doorward_trainer.parallel import parallel_map

# Each batch sets up a verifier of its own.
BATCH_SIZE = 16

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Enrolment:
    template: Template  # empty if the person could not be enrolled
    notes: list[str]


@dataclass(frozen=True)
class Outcome:
    row: Row
    claims: tuple[str, ...]
    searched: Evidence | None = None  # with no claim made; None if a file could not be read
    claimed: Evidence | None = None  # with a candidate for each claim that is enrolled
    cpu_ms: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Bench:
    pack: Pack
    networks: Networks
    cache: Cache
    # Everyone named in an enrol row. Those who could not be enrolled have an empty template.
    people: Mapping[str, Template] = field(default_factory=dict)
    degradation: Degradation | None = None  # applied to attempts, never to enrolment

    def enrol(self, rows: Sequence[Row]) -> tuple[Self, list[str]]:
        """A bench with these rows' people enrolled, and a note for each recording or person left out."""
        rows_of: dict[str, list[Row]] = {}
        for row in rows:
            rows_of.setdefault(row.person, []).append(row)
        enrolments = self._map(Bench._enrol_person, list(rows_of.values()), "Enrolling", batch_size=4)
        people = {person: each.template for person, each in zip(rows_of, enrolments, strict=True)}
        return replace(self, people=people), [note for each in enrolments for note in each.notes]

    def attempt(self, rows: Sequence[Row], label: str) -> list[Outcome]:
        return self._map(Bench._attempt_row, rows, label, BATCH_SIZE)

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(
            self.pack, self.networks, {person: each for person, each in self.people.items() if each}
        )

    @cached_property
    def _models(self) -> list[object]:
        """What features and templates depend on. The calibration is not among it."""
        traits = Pack(self.pack.recipe, {trait: self.pack.parts[trait] for trait in EXPERTS_OF_TRAIT})
        return [traits.fingerprint, self.networks.has_embedding]

    def _map(
        self, work: Callable[["Bench", Job], Result], jobs: Sequence[Job], label: str, batch_size: int
    ) -> list[Result]:
        batches = [jobs[start : start + batch_size] for start in range(0, len(jobs), batch_size)]
        # A copy has no verifier yet, so it can travel to a worker.
        done = parallel_map(partial(_run_batch, replace(self), work), batches, label) if jobs else []
        return [result for batch in done for result in batch]

    def _enrol_person(self, rows: Sequence[Row]) -> Enrolment:
        key = [
            "enrol",
            self._models,
            [(row.number, row.person, row.face, row.voice, row.words) for row in rows],
        ]
        return self.cache.remember(key, lambda: self._enrol_afresh(rows))

    def _enrol_afresh(self, rows: Sequence[Row]) -> Enrolment:
        probes, notes = [], []
        for row in rows:
            try:
                probes.append(self.verifier.observe(replay(row.face, row.voice), row.words))
                notes += [f"Row {row.number}: {ADVICE.get(each, each)}." for each in probes[-1].problems]
            except DoorwardError as error:
                notes.append(f"Row {row.number}: {error}")
        try:
            if template := self.verifier.enrol(probes):
                return Enrolment(template, notes)
            cause = "No recording was usable."
        except DoorwardError as error:
            cause = str(error)
        return Enrolment({}, [*notes, f"{rows[0].person} could not be enrolled. {cause}"])

    def _attempt_row(self, row: Row) -> Outcome:
        claims = row.claims or tuple(self.people)
        try:
            key: list[object] = ["attempt", self._models, row.face, row.voice, row.words]
            key += [row.number, *astuple(self.degradation)] if self.degradation else []
            probe, observing_s = self.cache.remember(key, lambda: self._observe(row))
        except DoorwardError as error:
            return Outcome(row, claims, note=f"Row {row.number}: {error}")
        verifier, started_s = self.verifier, time.process_time()
        searched = verifier.judge(probe)
        cpu_ms = 1000 * (observing_s + time.process_time() - started_s)
        examined = all(searched.candidate(claim) for claim in claims)
        return Outcome(row, claims, searched, searched if examined else verifier.judge(probe, claims), cpu_ms)

    def _observe(self, row: Row) -> tuple[Probe, float]:
        """The probe, and the processor seconds that it took apart from decoding."""
        verifier, items, spent_s = self.verifier, replay(row.face, row.voice), list[float]()
        if self.degradation:
            items = self.degradation.apply(items, seed=row.number)
        started_s = time.process_time()
        probe = verifier.observe(_timed(items, spent_s), row.words, until_answered=True)
        return probe, time.process_time() - started_s - sum(spent_s)


def _run_batch(bench: Bench, work: Callable[[Bench, Job], Result], jobs: Sequence[Job]) -> list[Result]:
    return [work(bench, job) for job in jobs]


def _timed(items: Iterable[Frame | Sound], spent_s: list[float]) -> Iterator[Frame | Sound]:
    started_s = time.process_time()
    for item in items:
        spent_s.append(time.process_time() - started_s)
        yield item
        started_s = time.process_time()
