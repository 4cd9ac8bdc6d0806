"""What install.sh asks of the installed package before it starts a service or replaces a release."""

from pathlib import Path

import click

from doorward.errors import DoorwardError
from doorward.formats.release import check_succession, load_release, load_roster
from doorward.settings.door import ControllerSettings, DoorSettings

PATH = click.Path(path_type=Path, readable=False)


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("config", type=PATH)
@click.argument("writable", type=PATH)
def door(config: Path, writable: Path) -> None:
    """Refuse settings that cannot work in the unit's sandbox, which can write only in one folder."""
    settings = DoorSettings.read(config)
    if not settings.state.resolve().is_relative_to(writable):
        raise DoorwardError(
            f'The service can write only in {writable}. In {config}, set state = "door-state".'
        )
    if settings.release.resolve() != writable / "release":
        raise DoorwardError(f'Releases are put in {writable}/release. In {config}, set release = "release".')
    load_release(settings.release, settings.site_key)


@main.command()
@click.argument("config", type=PATH)
def lock(config: Path) -> None:
    ControllerSettings.read(config)


@main.command()
@click.argument("config", type=PATH)
@click.argument("offered", type=PATH)
def succession(config: Path, offered: Path) -> None:
    """Refuse a release that is damaged, another site's, or older than the door's."""
    settings = DoorSettings.read(config)
    roster = load_release(offered, settings.site_key).roster
    try:
        current = load_roster(settings.release, settings.site_key)
    except DoorwardError:
        return  # There is none yet, or none worth keeping.
    check_succession(current, roster)


if __name__ == "__main__":
    try:
        main()
    except DoorwardError as error:
        raise SystemExit(f"Error: {error}") from error
