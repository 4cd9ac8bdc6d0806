"""`doorward enrol`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorward.command_line import user_name
from doorward.errors import DoorwardError
from doorward_trainer.commands._fleet import await_receipts, connected, upload
from doorward_trainer.commands._site import changing, rule_options, site_option, with_rules

if TYPE_CHECKING:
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
    with changing(folder) as site:
        door = door and site.state.door(door)
        if add:
            person_id = site.state.find(name)
            pace = site.state.people[person_id].member.pace
            add_clips(site, person_id, clips or _recorded(site, door, pace), lookalike=lookalike)
        else:
            member = with_rules(site.state.newcomer(name), rules)
            site.state.check_member(member)
            if not consent:
                _ask_consent(member.name)
            person_id = enrol(site, member, clips or _recorded(site, door, member.pace), lookalike=lookalike)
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


def _recorded(site: "Site", door: str | None, pace: float) -> list["Clip"]:
    if door is None:
        return _recorded_here(site, pace)
    with connected(site.folder) as fleet:
        # The door needs a model to tell a good take from a bad one.
        if not any(each.name == door and each.model for each in fleet.doors()):
            upload(fleet, site)
            await_receipts(fleet)
        click.pause(f"Press any key when they stand at {door}.")
        return fleet.record(site.keys, door, user_name(), pace, click.echo)


def _recorded_here(site: "Site", pace: float) -> list["Clip"]:
    from doorward.verify.verifier import Verifier
    from doorward_trainer.site.guided import record_at_webcam

    return record_at_webcam(Verifier(site.pack(), site.networks(), {}), pace)
