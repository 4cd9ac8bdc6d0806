"""What install.sh asks of the installed package before it starts a service."""

from pathlib import Path

import click

from doorward.errors import DoorwardError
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
    if settings.site is None:
        raise DoorwardError(
            f"{config} follows a folder, which the service cannot read. "
            "Delete it, and install the file that `doorward door add` writes."
        )


@main.command()
@click.argument("config", type=PATH)
def lock(config: Path) -> None:
    ControllerSettings.read(config)


if __name__ == "__main__":
    try:
        main()
    except DoorwardError as error:
        raise SystemExit(f"Error: {error}") from error
