"""The demo's two programmes: synthetic visitors, and the user at their own webcam."""

import random
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np

from doorward.door.policy import DEFAULT_FALSE_ACCEPT_RATE
from doorward.errors import DoorwardError
from doorward.formats.pack import Pack
from doorward.formats.roster import Member, SiteRules
from doorward.media import Frame, Sound, Words
from doorward.verify.verifier import Verifier
from doorward_trainer.demo.broker import embedded_broker
from doorward_trainer.demo.cast import ADA, BO, RESIDENTS, STRANGER, SyntheticPerson
from doorward_trainer.demo.porch import WEBCAM_SENSORS, Porch, Visit, Visitor, running_door
from doorward_trainer.demo.report import show_visit
from doorward_trainer.networks.fetch import ensure_networks
from doorward_trainer.site.clips import Clip, enrolment_prompts
from doorward_trainer.site.enrolment import enrol
from doorward_trainer.site.folder import Site, create_site, open_site
from doorward_trainer.site.guided import record_at_webcam


def synthetic_demo(save_folder: Path | None) -> None:
    """Raises DoorwardError unless the lock opened for the residents alone."""
    click.echo("Everyone here is synthetic: drawn faces and generated voices. The rest is the real door.")
    with scratch_folder() as folder, open_site(folder) as site, embedded_broker() as port:
        names = enrol_residents(site)
        click.echo(f"Starting the daemon and a virtual lock, with a broker on port {port} of this machine...")
        with running_door(site.folder, port) as porch:
            faults = _receive_visitors(porch, names, save_folder)
    if porch.unlocks > len(RESIDENTS):
        faults.append(f"the lock opened {porch.unlocks} times")
    if faults:
        raise DoorwardError(f"The demo failed: {'; '.join(faults)}.")
    click.secho("\nThe lock opened for the residents alone.", bold=True)
    click.echo("Try it with your own face and voice: doorward demo --live")


def live_demo() -> None:
    click.echo("You will enrol at this computer's webcam, then try the door. It is all erased when you quit.")
    with scratch_folder() as folder, open_site(folder) as site, embedded_broker() as port:
        clips = record_at_webcam(Verifier(site.pack(), site.networks(), {}))
        names = {enrol(site, Member(name="you"), clips): "you"}
        click.echo("Enrolled. Try to get in; then try a friend, a photo, or the wrong digits.")
        with running_door(site.folder, port, WEBCAM_SENSORS) as porch:
            while click.confirm("\nRing the bell?", default=True):
                show_visit(
                    porch.ring(lambda _, prompt: click.secho(f"  Say:   {'  '.join(prompt)}", bold=True)),
                    names,
                )


def enrol_residents(site: Site) -> dict[str, str]:
    """Return the name of each id."""
    names = {}
    with ThreadPoolExecutor() as studio:
        for resident, filming in [(each, studio.submit(enrolment_clips, each)) for each in RESIDENTS]:
            click.echo(f"Enrolling {resident.name}, who says each digit three times...")
            names[enrol(site, Member(name=resident.name), filming.result())] = resident.name
    return names


def enrolment_clips(person: SyntheticPerson) -> list[Clip]:
    """The same on every run. Only the door's prompts and the answers to them are left to chance."""
    rng = np.random.default_rng(person.voice.seed)
    return [
        Clip.filmed(f"{person.name}'s take {number}", person.say(words, rng), words)
        for number, words in enumerate(enrolment_prompts(10, random.Random(person.voice.seed)), 1)
    ]


def _receive_visitors(porch: Porch, names: dict[str, str], save_folder: Path | None) -> list[str]:
    """Play each visit, and return what went wrong."""
    rng = np.random.default_rng()
    recordings: list[list[Frame | Sound]] = []

    def in_person(person: SyntheticPerson) -> Visitor:
        return lambda prompt: person.say(prompt, rng)

    def play(story: str, visitor: Visitor) -> Visit:
        def recorded(prompt: Words) -> list[Frame | Sound]:
            click.echo(f"  The door asks for: {' '.join(prompt)}")
            recordings.append(list(visitor(prompt)))
            return recordings[-1]

        click.secho(f"\n{story}", bold=True)
        visit = porch.visit(recorded)
        show_visit(visit, names)
        return visit

    # Each visit with the resident for whom the lock should open, if any.
    programme = {
        "resident": (f"{ADA.name}, a resident, rings.", in_person(ADA), ADA.name),
        "stranger": ("A synthetic stranger rings, and says the right digits.", in_person(STRANGER), None),
        "replay": (f"Someone plays a recording of {ADA.name}'s visit.", lambda _: recordings[0], None),
        "second-resident": (f"{BO.name}, the other resident, rings.", in_person(BO), BO.name),
    }
    faults = []
    for title, (story, visitor, resident) in programme.items():
        visit = play(story, visitor)
        for _ in range(2):
            if resident and visit.was_near_miss:
                visit = play(f"The door is not perfect, so {resident} rings again.", visitor)
        admitted = names.get(visit.decision["person"], "nobody known") if visit.opened else None
        if admitted != resident:
            faults.append(f"the {title} was {'let in as ' + admitted if admitted else 'kept out'}")
        if save_folder and visit.prompt:
            video = Clip.filmed(title, recordings[-1], visit.prompt).file.content
            (save_folder / f"synthetic-{title}.mkv").write_bytes(video)
    return faults


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty site, which is erased on leaving."""
    networks = ensure_networks(embedding=False)
    rules = SiteRules(false_accept_rate=DEFAULT_FALSE_ACCEPT_RATE, time_zone="UTC")
    with tempfile.TemporaryDirectory(prefix="doorward-demo-") as folder:
        create_site(Path(folder), rules, Pack.shipped(), networks.folder)
        yield Path(folder)
