import secrets
import time
from contextlib import closing
from pathlib import Path

import click

from doorward.commands._shared import config_option, existing_store, operator, read_settings
from doorward.errors import DoorwardError

_CURES = {
    "unreachable": "Nothing was sent: the lock is offline, or the broker's ACL bars this account.",
    "expired": "Nothing was sent: the disk or the broker took over a second. Try again.",
    "failed": "The lock reported a failure. Check that it moves freely and accepts commands over MQTT.",
    "unconfirmed": "The lock did not confirm. Check [lock] and the broker's ACL; see docs/locks.md.",
}


@click.command()
@config_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(config: Path, yes: bool) -> None:
    """Open the lock once, and show its replies."""
    from doorward.door.attempt import GRANT_LIFE_S
    from doorward.door.identity import door_key
    from doorward.door.ports import LockOutcome
    from doorward.link.broker import Broker, Message
    from doorward.link.locks import connect_lock
    from doorward.link.topics import door_root

    def show(message: Message) -> None:
        age = " (retained)" if message.retained else ""
        click.echo(f"  {message.topic}{age}: {message.payload.decode(errors='replace')[:200]!r}")

    settings = read_settings(config)
    if settings.lock is None:
        raise DoorwardError(f"{config} has no [lock] table. Add one; see docs/locks.md.")
    with (
        existing_store(settings) as store,
        closing(Broker(settings.broker, door_root(settings.door), announce=False)) as broker,
    ):
        if not yes:
            click.confirm(f"This opens the door {settings.door!r} now. Go on?", abort=True)
        if store.note("inhibited"):
            raise DoorwardError("The door is inhibited. Run `doorward-daemon inhibit off` first.")
        lock = connect_lock(broker, settings.lock, door_key(settings.state))
        contract = lock.contract
        for topic in (contract.command_topic, *contract.replies, *(a.topic for a in contract.availability)):
            broker.subscribe(topic, show)
        broker.start()
        broker.wait_until_connected(10)
        attempt = secrets.token_hex(8)
        store.write("lock-test", {"attempt": attempt, "by": operator()})
        outcome = lock.unlock(attempt, time.monotonic() + GRANT_LIFE_S)
        store.write("lock", {"attempt": attempt, "outcome": outcome})
        if outcome is LockOutcome.SENT:
            while not (settled := lock.outcomes()):
                time.sleep(0.05)
            _, outcome = settled[0]
            store.write("lock", {"attempt": attempt, "outcome": outcome})
    if outcome is not LockOutcome.CONFIRMED:
        raise DoorwardError(_CURES[outcome])
    click.echo("The lock confirmed that it opened.")
