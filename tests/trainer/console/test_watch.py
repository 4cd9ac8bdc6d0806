import json
import subprocess
import sys
from contextlib import contextmanager

from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from doorward_trainer.cli import main
from doorward_trainer.console.wording import for_terminal
from tests.broker_fixtures import wait_until
from tests.faults.scripted import ADA, Visitor


@contextmanager
def watching(output, *options):
    """Yield a function that waits for some text, and returns the lines so far."""
    command = [sys.executable, "-c", "from doorward_trainer.cli import main; main()", "watch", *options]

    def lines_with(text):
        wait_until(lambda: text in output.read_text() or process.poll() is not None, text)
        return output.read_text().splitlines()

    with output.open("w") as file, subprocess.Popen(command, stdout=file) as process:
        try:
            lines_with("online")
            yield lines_with
        finally:
            process.kill()


def test_it_follows_a_real_door_with_names_or_as_json(front, operator, tmp_path):
    site = "--site", operator.folder
    with watching(tmp_path / "text", *site) as text, watching(tmp_path / "json", *site, "--json") as lines:
        assert front.opens_for(Visitor.ADA)
        assert any("front" in line and "GRANTED Ada (egm" in line for line in text("confirmed"))
        messages = [json.loads(line) for line in lines("confirmed")]
    decision = [message for message in messages if message["topic"] == "decision"][-1]
    assert (decision["door"], decision["retained"], decision["data"]["person"]) == ("front", False, ADA)
    assert "Ada" not in json.dumps(messages)


def test_it_needs_no_site_and_skips_other_doors_junk_and_retained_events(broker, client, tmp_path):
    (config := tmp_path / "login.toml").write_text(f'door = "x"\n[broker]\nport = {broker.port}')
    client.publish("doorward/v1/a/status", "online", retain=True)
    client.publish("doorward/v1/a/lock", {"attempt": ADA, "outcome": "sent"}, retain=True)
    client.sync()
    with watching(tmp_path / "text", "--config", config, "--door", "a") as text:
        client.publish("doorward/v1/b/status", "online")
        client.publish("doorward/v1/a/state", "{")
        state = {
            "state": "ready",
            "wait_s": 0,
            "alarms": ["\x1b]0;x\n"],
            "watch_only": False,
            "roster": 1,
            "model": 1,
        }
        client.publish("doorward/v1/a/state", state)
        assert [line.split(maxsplit=3)[3] for line in text("ALARM")] == ["online", r"ready; ALARM \x1b]0;x\n"]

    broker.kill()
    assert "Cannot reach the broker" in CliRunner().invoke(main, ["watch", "--config", str(config)]).output


@given(st.text())
def test_any_text_stays_on_one_line_without_escapes(text):
    assert len(f"<{for_terminal(text)}>".splitlines()) == 1
    assert not set(for_terminal(text)) & set("\x1b\x9b\x07\u202e")
