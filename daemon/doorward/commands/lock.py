import time
from contextlib import closing
from pathlib import Path

import click

from doorward.commands._shared import become_service


@click.command()
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    default="/etc/doorward/lock.toml",
    show_default=True,
    help="The controller's settings.",
)
def command(config: Path) -> None:
    """Run Doorward's own lock controller, for a relay on the safe side of the door."""
    from doorward.link.broker import Broker
    from doorward.link.controller import Controller
    from doorward.link.gpio import Relay
    from doorward.link.presets import controller_root
    from doorward.link.systemd import Watchdog, notify
    from doorward.settings.door import ControllerSettings

    settings = ControllerSettings.read(config)
    become_service()
    with (
        closing(Relay(settings)) as relay,
        closing(Broker(settings.broker, controller_root(settings.name))) as broker,
    ):
        Controller(broker, settings, relay.pulse)
        broker.start()
        notify("READY=1")
        watchdog = Watchdog()
        while True:
            broker.tend()
            watchdog.feed()
            time.sleep(1)
