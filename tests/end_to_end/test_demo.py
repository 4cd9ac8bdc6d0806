import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from doorward.capture.files import read_frames, read_sound
from doorward.face.network_files import DETECTOR, LANDMARKER
from doorward.verify.evidence import EXPERTS
from doorward_trainer.cli import main
from doorward_trainer.demo import show
from tests.trainer.console.browser import chromium, follow, log_in, page, press  # noqa: F401

CHECKOUT = Path(__file__).resolve().parents[2]


def last_tries(output):
    """Each visitor's last visit. The prompts are random, and about one in 400 makes a resident ring again."""
    visits = []
    for visit in output.split("\n\n"):
        if "  Lock:" in visit:
            visits[len(visits) - ("rings again" in visit) :] = [visit]
    return "\n".join(visits)


def lock_states(output):
    return [line.split()[-1] for line in last_tries(output).splitlines() if line.startswith("  Lock:")]


def test_the_demo_shows_every_expert_and_opens_for_the_residents(networks, tmp_path):
    result = CliRunner().invoke(main, ["demo", "--save", str(tmp_path)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert lock_states(result.output) == ["OPEN", "SHUT", "SHUT", "OPEN"]
    assert "absent" not in result.output
    assert sum(
        line.startswith(("  face", "  voice", "  lips")) for line in last_tries(result.output).splitlines()
    ) == 4 * len(EXPERTS)
    saved = tmp_path / "synthetic-stranger.mkv"
    assert len(list(read_frames(saved))) > 25
    assert read_sound(saved).samples.std() > 0.01


def test_the_demo_fails_when_the_lock_opens_for_the_wrong_visitors(networks, monkeypatch):
    monkeypatch.setattr(show, "RESIDENTS", (show.STRANGER,))
    result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    assert result.exit_code == 1
    assert "the resident was kept out; the stranger was let in" in result.output


@pytest.fixture
def installed(tmp_path):
    """The `doorward` command of a new environment with the built wheel. Only its libraries are borrowed."""
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT]
    subprocess.run(build, check=True)
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")], check=True)
    # Python follows no .pth file in a folder added this way, so the editable checkout stays out of reach.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin" / "doorward"


def test_the_demo_passes_from_a_wheel_without_the_embedding_or_portaudio(installed, networks, tmp_path):
    models, hidden = tmp_path / "models", tmp_path / "hidden"
    for folder in (models, hidden):
        folder.mkdir()
    for network in (DETECTOR, LANDMARKER):
        shutil.copy(networks.folder / network.name, models)
    (hidden / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    environment = os.environ | {"DOORWARD_MODELS": str(models), "PYTHONPATH": str(hidden)}

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    where = run(installed.with_name("python"), "-c", "import doorward; print(doorward.__file__)")
    assert Path(where.stdout.strip()).is_relative_to(tmp_path)
    demo = run(installed, "demo")
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert lock_states(demo.stdout) == ["OPEN", "SHUT", "SHUT", "OPEN"]
    assert last_tries(demo.stdout).count("absent") == 4
    assert demo.stderr == ""


def test_the_console_demo_shows_every_expert_and_enrols_a_newcomer(networks, page):  # noqa: F811
    # A shell's background job would otherwise ignore Ctrl-C.
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    start += "; from doorward_trainer.cli import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", start, "demo", "--console"], stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            invitation = next(line for line in demo.stdout if line.startswith("Open")).split()
            log_in(page, invitation[1], "demo", invitation[-1])
            admitted = page.locator(".attempt.granted").last
            expect(admitted).to_contain_text(show.ADA.name)
            assert admitted.locator(".score .for, .score .against").count() == len(EXPERTS) + 1
            follow(page, "People")
            follow(page, show.STRANGER.name)
            page.get_by_label("agree to this").check()
            press(page, "Start recording")
            expect(page.locator("#enrolment .notice")).to_be_visible()
            assert page.locator("#enrolment .notice").inner_text().startswith("Enrolled")
            follow(page, "Live")
            expect(page.get_by_text("3 enrolled")).to_have_count(2)
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()
    assert demo.returncode == 0
