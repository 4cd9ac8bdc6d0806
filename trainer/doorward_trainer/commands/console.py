"""`doorward console`"""

import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands._site import ask_passphrase, site_option

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@site_option
@click.option("--listen", default="127.0.0.1", show_default=True, help="Any but loopback needs TLS.")
@click.option("--port", type=click.IntRange(0, 65_535), default=8470, show_default=True)
@click.option("--certificate", type=_FILE, help="Serve TLS with this PEM certificate, under its names.")
@click.option("--key", type=_FILE, help="The certificate's private key.")
def command(folder: Path, listen: str, port: int, certificate: Path | None, key: Path | None) -> None:
    """Serve the web console: live doors, people, enrolment, rollout and audit."""
    from doorward_trainer.console.desk import open_desk
    from doorward_trainer.console.logins import Logins
    from doorward_trainer.console.server import Listener, serving
    from doorward_trainer.site.state import SiteState

    listener = Listener(listen, port, certificate, key)
    listener.hosts()
    SiteState.read(folder)
    if not Logins.read(folder).logins:
        raise DoorwardError("The console has no login yet. Make one with `doorward login add NAME`.")
    with (
        open_desk(folder, cache(ask_passphrase)) as desk,
        serving(desk, listener) as url,
        suppress(KeyboardInterrupt),
    ):
        click.echo(f"The console is at {url} until Ctrl-C.")
        threading.Event().wait()
