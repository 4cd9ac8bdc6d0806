"""`doorward watch`"""

import json
import queue
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands._site import site_option

if TYPE_CHECKING:
    from doorward_trainer.console.feed import Heard

MAX_BACKLOG = 10_000


@click.command()
@site_option
@click.option("--door", "doors", multiple=True, help="Only this door. Repeat for more.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print each message as one line of JSON, without names."
)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Log in with this file's [broker] table, and need no site.",
)
def command(folder: Path, doors: tuple[str, ...], as_json: bool, config: Path | None) -> None:
    """Follow the doors' events until Ctrl-C."""
    from doorward_trainer.console.feed import Feed, Heard, LoginFile
    from doorward_trainer.console.site_view import SiteView
    from doorward_trainer.fleet.login import operator_login

    if any(not door or set(door) & set("/+#") for door in doors):
        raise DoorwardError("A door's name is not empty, and has no /, + or #. Check --door.")
    site = None if config else SiteView(folder)
    inbox: queue.Queue[Heard | str] = queue.Queue(MAX_BACKLOG)

    def put(item: Heard | str) -> None:
        with suppress(queue.Full):  # Nobody is reading our output.
            inbox.put_nowait(item)

    login = LoginFile.read(config).broker if config else operator_login(folder)
    feed = Feed(login, put, lambda fault: put(fault or "Connected to the broker."), doors)
    with closing(feed), suppress(KeyboardInterrupt):
        feed.wait_until_connected()
        while True:
            item = inbox.get()
            if isinstance(item, str):
                click.echo(item, err=True)
            elif as_json:
                click.echo(_json_line(item))
            elif item.topic != "health" or item.retained:  # Each minute's readings would bury the events.
                click.echo(_line(item, site.now().names if site else {}))


def _json_line(heard: "Heard") -> str:
    data = heard.news if isinstance(heard.news, str) else heard.news.model_dump(mode="json")
    received = heard.at.isoformat(timespec="milliseconds")
    return json.dumps(
        {
            "received": received,
            "door": heard.door,
            "topic": heard.topic,
            "retained": heard.retained,
            "data": data,
        }
    )


def _line(heard: "Heard", names: Mapping[str, str]) -> str:
    from doorward.link.messages import LateLockNews, Verdict
    from doorward_trainer.console.wording import describe, for_terminal

    text = describe(heard.news, names)
    if heard.topic.startswith("late/") and isinstance(heard.news, Verdict | LateLockNews):
        text += f", at {heard.news.time.astimezone():%Y-%m-%d %H:%M:%S}"
    line = for_terminal(f"{heard.at.astimezone():%H:%M:%S}  {heard.door:<12}  {heard.topic:<13}  {text}")
    if isinstance(heard.news, Verdict):
        return click.style(line, fg="green" if heard.news.granted else "red")
    return line
