"""`doorward enrol`"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorward.command_line import user_name
from doorward.errors import DoorwardError
from doorward_trainer.commands._fleet import await_receipts, connected, upload
from doorward_trainer.commands._site import (
    ask_passphrase,
    changing,
    opened,
    rule_options,
    site_option,
    with_rules,
)

if TYPE_CHECKING:
    from doorward.formats.roster import Member
    from doorward_trainer.site.clips import Clip
    from doorward_trainer.site.folder import Site

_FILE = click.Path(path_type=Path)
Spoken = tuple[tuple[Path, str], ...]


@click.command()
@click.argument("name")
@site_option
@click.option("--door", help="Record them at this door, for all doors.")
@click.option(
    "--video",
    "videos",
    type=(_FILE, str),
    multiple=True,
    metavar="FILE DIGITS",
    help="A video with sound, and the digits said in it.",
)
@click.option(
    "--sound",
    "sounds",
    type=(_FILE, str),
    multiple=True,
    metavar="FILE DIGITS",
    help="A sound file, and the digits said in it.",
)
@click.option("--photo", "photos", type=_FILE, multiple=True, metavar="FILE", help="A photo of the face.")
@click.option("--add", is_flag=True, help="Add recordings to someone who is enrolled.")
@click.option("--consent", is_flag=True, help="They have agreed to the consent statement, so do not ask.")
@click.option("--lookalike", is_flag=True, help="Enrol them although they are taken for someone enrolled.")
@rule_options("--only-door")
def command(
    name: str,
    folder: Path,
    door: str | None,
    videos: Spoken,
    sounds: Spoken,
    photos: tuple[Path, ...],
    add: bool,
    consent: bool,
    lookalike: bool,
    **rules: Any,  # noqa: ANN401
) -> None:
    """Enrol a person, guided at a door or at this computer's webcam, or from files.

    Files must hold each digit three times in all, in any order:

    \b
        doorward enrol Ada --video a.mp4 1804693725 \\
            --video b.mp4 3504718962 --video c.mp4 7453029681
    """
    from doorward_trainer.site.clips import Clip
    from doorward_trainer.site.enrolment import add_clips, enrol
    from doorward_trainer.site.wording import describe_rules, liveness_warning

    if add and any(rules.values()):
        raise click.UsageError("--add leaves the rules as they are. Change them with `doorward rules`.")
    if door and (videos or sounds or photos):
        raise click.UsageError(
            "--door records them there. To admit them at one door alone, give --only-door."
        )
    clips = [
        *(Clip.read(path, "video", digits) for path, digits in videos),
        *(Clip.read(path, "sound", digits) for path, digits in sounds),
        *(Clip.read(path, "photo") for path in photos),
    ]
    ask = cache(ask_passphrase)
    with opened(folder, ask) as site:
        known_id = site.state.find(name) if add else None
        member = site.state.people[known_id].member if known_id else _newcomer(site, name, rules)
        record = clips.copy if clips else _recorder(site, door and site.state.door(door), member.pace)
    # The site is free while people are waited for, so that an urgent `forget` is not turned away.
    if not add and not consent:
        _ask_consent(member.name)
    clips = record()
    with changing(folder, ask) as site:
        if known_id:
            person_id = site.state.find(known_id)
            add_clips(site, person_id, clips, lookalike=lookalike)
        else:
            person_id = enrol(site, _newcomer(site, name, rules), clips, lookalike=lookalike)
        person = site.state.people[person_id]
        click.echo(
            f"{person.member.name} ({person_id}) is enrolled with {len(person.clips)} recordings: "
            f"{describe_rules(person.member)}."
        )
        if warning := liveness_warning(person):
            click.echo(f"Warning: {warning}", err=True)


def _ask_consent(name: str) -> None:
    from doorward_trainer.site.enrolment import CONSENT_STATEMENT

    click.echo(click.wrap_text(f'"{CONSENT_STATEMENT}"'))
    try:
        click.confirm(f"Does {name}, or their guardian, agree?", abort=True)
    except click.Abort as error:
        raise DoorwardError(
            "Nobody is enrolled without consent. If they agree, answer y or give --consent."
        ) from error


def _newcomer(site: "Site", name: str, rules: dict[str, Any]) -> "Member":
    member = with_rules(site.state.newcomer(name), rules)
    site.state.check_member(member)
    return member


def _recorder(site: "Site", door: str | None, pace: float) -> Callable[[], list["Clip"]]:
    """Take what the sitting needs from the site, and return the sitting."""
    if door is None:
        from doorward.verify.verifier import Verifier
        from doorward_trainer.site.guided import record_at_webcam

        return partial(record_at_webcam, Verifier(site.pack(), site.networks(), {}), pace)
    with connected(site.folder) as fleet:
        # The door needs a model to tell a good take from a bad one.
        if not any(each.name == door and each.model for each in fleet.doors()):
            upload(fleet, site)
            await_receipts(fleet)

    def at_door() -> list["Clip"]:
        click.pause(f"Press any key when they stand at {door}.")
        with connected(site.folder) as fleet:
            return fleet.record(site.keys, door, user_name(), pace, click.echo)

    return at_door
