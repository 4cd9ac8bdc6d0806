"""Turning recordings into a person's template, or refusing them with the file and the cure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from doorward.door.enrolling import advice
from doorward.door.policy import mismatch
from doorward.errors import DoorwardError
from doorward.face.network_files import models_folder
from doorward.face.networks import Networks
from doorward.formats.pack import Pack, Template
from doorward.formats.release import decode_template, encode_template
from doorward.formats.roster import Member
from doorward.verify.take import Probe
from doorward.verify.verifier import Verifier
from doorward_trainer.parallel import parallel_map
from doorward_trainer.site.clips import SAYINGS_OF_EACH_DIGIT, Clip, digits_short_of
from doorward_trainer.site.folder import Site
from doorward_trainer.site.state import Consent, Person, StoredClip, random_id
from doorward_trainer.site.vault import Vault

CONSENT_STATEMENT = (
    "Recordings of my face and voice, and templates made from them, may be kept by this site and used "
    "to recognise me at its doors. I can withdraw at any time, and they will then be erased."
)
MAX_CLIPS = 100  # for one person
# A clip is taken for someone else's when this share of strangers would look or sound more like the person.
# That is laxer than the door's floors, so that looks which have drifted past those can still be added.
_SOMEONE_ELSE_RATE = 0.05


def enrol(site: Site, member: Member, clips: Sequence[Clip], *, lookalike: bool = False) -> str:
    """Enrol someone who has agreed to CONSENT_STATEMENT, and return their id.

    `lookalike` lets in someone whom the site takes for another of its people, such as a twin.
    """
    site.state.check_member(member)
    _check_amount([], clips)
    verifier_of = partial(Verifier, site.pack(), site.networks())
    verifier = verifier_of(site.templates())
    probes = _usable_probes(verifier, clips)
    _check_complete(clips)
    if not lookalike:
        _check_nobody_else(site, verifier, clips, probes, None)
    (first, reference), *others = [
        (clip, probe) for clip, probe in zip(clips, probes, strict=True) if clip.has_face
    ]
    # The face alone, since a voice needs all ten digits and one take may have five.
    face = verifier.enrol([replace(reference, lips=None, voice=None)])
    _check_same_person(verifier_of, face, f"the person in {first.file}", others)

    template = encode_template(verifier.enrol(probes))
    person_id = site.vault.admit()
    person = Person(
        member=member,
        consent=Consent(given_at=datetime.now(UTC), statement=CONSENT_STATEMENT),
        clips=_stored(site, person_id, clips),
        template=site.vault.store(person_id, template),
    )
    _admit(site, person_id, person)
    return person_id


def add_clips(site: Site, person_id: str, clips: Sequence[Clip], *, lookalike: bool = False) -> None:
    """Make a person's template again, from these recordings and their earlier ones."""
    person = site.state.people[person_id]
    _check_amount(person.clips, clips)
    verifier_of = partial(Verifier, site.pack(), site.networks())
    templates = site.templates()
    verifier = verifier_of(templates)
    earlier = _probes(verifier, site.vault.clips(person_id, person))
    probes = _usable_probes(verifier, clips, earlier)
    if not lookalike:
        _check_nobody_else(site, verifier, clips, probes, person_id)
    pairs = list(zip(clips, probes, strict=True))
    _check_same_person(verifier_of, templates[person_id], person.member.name, pairs)

    template = site.vault.store(person_id, encode_template(verifier.enrol([*earlier, *probes])))
    person = person.changed(clips=(*person.clips, *_stored(site, person_id, clips)), template=template)
    _admit(site, person_id, person)


def rebuild(site: Site, pack: Pack) -> None:
    """Move the site to `pack`, and to any network fetched since, with no new enrolment.

    Paired doors keep the models that they have until they are moved on.
    """
    models = random_id()
    site.store_models(models, pack, site.models_folder(), models_folder())
    # This refuses a pack that no door could run, even on an empty site.
    Verifier(pack, Networks.load(site.models_folder(models)), {})
    state = site.state
    templates = parallel_map(_remaker(site, models), list(state.people.items()), "Templates")
    # Models that never got beyond a trial are no place to roll back to.
    on_trial = state.previous_in_use
    people = {
        key: person.changed(
            template=template, previous_template=person.previous_template if on_trial else person.template
        )
        for (key, person), template in zip(state.people.items(), templates, strict=True)
    }
    previous = state.previous_models if on_trial else state.models
    state = state.changed(models=models, previous_models=previous, people=people)
    site.commit(state.with_doors_on(state.doors, previous=True))


def roll_back(site: Site) -> None:
    """Return the site and every door to the previous models. People and rules stay as they are."""
    state = site.state
    if state.previous_models is None:
        raise DoorwardError("There is no earlier pack to return to. Only `doorward rebuild` leaves one.")
    lacking = [entry for entry in state.people.items() if entry[1].previous_template is None]
    remade = parallel_map(_remaker(site, state.previous_models), lacking, "Templates") if lacking else []
    made = dict(zip(dict(lacking), remade, strict=True))
    people = {
        key: person.changed(template=person.previous_template or made[key], previous_template=person.template)
        for key, person in state.people.items()
    }
    state = state.changed(models=state.previous_models, previous_models=state.models, people=people)
    site.commit(state.with_doors_on(state.doors, previous=False))


def _admit(site: Site, person_id: str, person: Person) -> None:
    """Doors that keep the previous models need a template of their own."""
    previous = site.state.previous_models if site.state.previous_in_use else None
    template = _remaker(site, previous)((person_id, person)) if previous else None
    site.commit(site.state.with_person(person_id, person.changed(previous_template=template)))


def _remaker(site: Site, models: str) -> Callable[[tuple[str, Person]], str]:
    return partial(_remade, site.vault, site.pack(models), Networks.load(site.models_folder(models)))


def _remade(vault: Vault, pack: Pack, networks: Networks, entry: tuple[str, Person]) -> str:
    person_id, person = entry
    verifier = Verifier(pack, networks, {})
    template = verifier.enrol(_probes(verifier, vault.clips(person_id, person)))
    before = decode_template(vault.read(person_id, person.template), person.member.name)
    if lost := before.keys() - template.keys():
        raise DoorwardError(
            f"The other pack can make no {min(lost)} template from {person.member.name}'s recordings, so "
            "nothing was changed. Add better ones with `doorward enrol --add`, or keep the present pack."
        )
    return vault.store(person_id, encode_template(template))


def _probes(verifier: Verifier, clips: Sequence[Clip]) -> list[Probe]:
    return [verifier.observe(clip.items(), clip.words) for clip in clips]


def _usable_probes(verifier: Verifier, clips: Sequence[Clip], earlier: Sequence[Probe] = ()) -> list[Probe]:
    probes = _probes(verifier, clips)
    problems = verifier.enrolment_problems([*earlier, *probes])[len(earlier) :]
    _refuse(
        [f"{clip.file}: {advice(problem)}." for clip, problem in zip(clips, problems, strict=True) if problem]
    )
    return probes


def _check_amount(stored: Sequence[StoredClip], clips: Sequence[Clip]) -> None:
    if len(stored) + len(clips) > MAX_CLIPS:
        raise DoorwardError(f"One person can have {MAX_CLIPS} recordings at most. Give fewer.")
    # One video may serve once for its picture and once for its sound.
    seen = {(clip.sha256, clip.kind) for clip in stored}
    for clip in clips:
        if (key := (clip.sha256, clip.kind)) in seen:
            _refuse([f"{clip.file}: this recording was given before; record another."])
        seen.add(key)


def _check_complete(clips: Sequence[Clip]) -> None:
    faults = []
    if not any(clip.has_face for clip in clips):
        faults.append("No recording shows the face. Give videos, or add photos with --photo.")
    if lacking := digits_short_of(SAYINGS_OF_EACH_DIGIT, (clip.words for clip in clips)):
        faults.append(
            f"Each digit must be said {SAYINGS_OF_EACH_DIGIT} times in all. "
            f"Add recordings with {' '.join(lacking)}."
        )
    _refuse(faults)


def _check_nobody_else(
    site: Site, verifier: Verifier, clips: Sequence[Clip], probes: Sequence[Probe], person_id: str | None
) -> None:
    """One person under two ids would be ambiguous at the door, and would outlast their own removal."""
    for clip, probe in zip(clips, probes, strict=True):
        evidence = verifier.judge(probe)
        for best in evidence.candidates[:1]:
            rate = site.state.rules.false_accept_rate / evidence.searched
            if best.person != person_id and mismatch(best, rate) is None:
                name = site.state.people[best.person].member.name
                cure = "Use --add with that name, or --lookalike if this is someone else"
                _refuse([f"{clip.file}: this seems to be {name}, who is already enrolled. {cure}."])


def _check_same_person(
    verifier_of: Callable[[dict[str, Template]], Verifier],
    template: Template,
    who: str,
    recordings: Sequence[tuple[Clip, Probe]],
) -> None:
    """A template made from two people could admit both."""
    verifier = verifier_of({who: template})

    def faults() -> Iterator[str]:
        for clip, probe in recordings:
            for candidate in verifier.judge(probe).candidates:
                rate = candidate.face_impostor_rate if clip.has_face else candidate.voice_impostor_rate
                if rate is not None and rate > _SOMEONE_ELSE_RATE:
                    yield f"{clip.file}: this does not seem to be {who}; leave it out, or record it again."

    _refuse(list(faults()))


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        raise DoorwardError("\n  ".join(["Nothing was enrolled.", *faults]))


def _stored(site: Site, person_id: str, clips: Sequence[Clip]) -> tuple[StoredClip, ...]:
    return tuple(
        StoredClip(
            file=site.vault.store(person_id, clip.file.content),
            sha256=clip.sha256,
            kind=clip.kind,
            words=clip.words,
            added_at=datetime.now(UTC),
        )
        for clip in clips
    )
