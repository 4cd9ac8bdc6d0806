"""Enrolment through the command line, with the shipped pack and the demo's synthetic people."""

import dataclasses
import re
import wave

import cv2
import numpy as np
import pytest
from PIL import Image

from doorward.capture.files import chunks
from doorward.door.policy import decide
from doorward.errors import DoorwardError
from doorward.face.networks import Networks
from doorward.formats.pack import Pack
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound
from doorward.reasons import ADVICE, Reason
from doorward.settings.door import DoorSettings
from doorward.verify.verifier import Verifier
from doorward_trainer.demo.cast import ADA, BO, STRANGER
from doorward_trainer.demo.show import enrolment_clips
from doorward_trainer.demo.speech import say
from doorward_trainer.networks import fetch
from doorward_trainer.site import guided
from doorward_trainer.site.clips import Clip
from doorward_trainer.site.enrolment import rebuild
from doorward_trainer.site.folder import open_site
from doorward_trainer.site.state import DoorRecord

ORDERS = ("1804693725", "3504718962", "7453029681")
RNG = np.random.default_rng


def video(path, items, digits):
    path.write_bytes(Clip.filmed("", items, ()).file.content)
    return "--video", path, digits


def sound(path, samples, digits):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE_HZ, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    return "--sound", path, digits


def photo(path, rgb):
    Image.fromarray(rgb).save(path)
    return "--photo", path


def face_of(person, seed=0):
    return person.say(("1",), RNG(seed))[1].rgb


def voice_of(person, digits, seed=0):
    return say(person.voice, tuple(digits), RNG(seed)).samples


def stills(folder, person):
    """A photo and three sound files."""
    sounds = [sound(folder / f"{order}.wav", voice_of(person, order, int(order)), order) for order in ORDERS]
    return [*photo(folder / "face.png", face_of(person)), *(word for each in sounds for word in each)]


def at_the_door(operator, person):
    release, prompt = operator.release(), tuple("4729")
    verifier = Verifier(release.pack, Networks.load(release.networks_folder), release.templates)
    evidence = verifier.judge(verifier.observe(person.say(prompt, RNG(9)), prompt))
    decision = decide(evidence, claim=None, rules=lambda _: None)
    return release.roster.members[decision.person].name if decision.granted else decision.reason


@pytest.fixture(scope="module", autouse=True)
def _without_embedding(tracking_networks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOORWARD_MODELS", str(tracking_networks))
        yield


@pytest.fixture(scope="module")
def first_home(operator_of, tmp_path_factory, _without_embedding):
    """A site where Ada was enrolled from a photo and sound files."""
    folder = tmp_path_factory.mktemp("home")
    operator = operator_of(folder / "site")
    operator.run("init", "--no-embedding", "--time-zone", "Europe/Zurich")
    operator.greeting = operator.run(
        "enrol", "Ada", *stills(folder, ADA), "--until", "2099-01-01", typed="y\n"
    )
    return operator


@pytest.fixture
def home(first_home, tmp_path):
    return first_home.copy(tmp_path / "site")


def test_init_writes_settings_that_a_door_accepts_and_that_open_nothing(home):
    settings = DoorSettings.read(home.folder / "door.toml")
    assert settings.watch_only
    assert settings.release == home.folder / "release"
    assert home.release().pack.fingerprint == Pack.shipped().fingerprint
    assert "is a site already" in home.refused("init", "--no-embedding")


def test_init_goes_on_without_an_embedding_that_it_cannot_fetch(operator_of, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "DLIB_URL", (tmp_path / "absent.bz2").as_uri())
    operator = operator_of(tmp_path / "site")
    assert "doorward models fetch --from" in operator.run("init")
    assert not Networks.load(operator.release().networks_folder).has_embedding


def test_a_refused_init_leaves_nothing(operator_of, tmp_path):
    operator = operator_of(tmp_path / "site")
    assert "no time zone" in operator.refused("init", "--no-embedding", "--time-zone", "Mars")
    assert "absent.pack" in operator.refused("init", "--no-embedding", "--pack", tmp_path / "absent.pack")
    assert not operator.folder.exists()


def test_photos_and_sound_need_a_video_before_the_door_opens(first_home, home, tmp_path):
    assert "cannot pass the door's liveness check" in first_home.greeting
    assert "I can withdraw at any time" in home.run("people", "--json")
    assert str(home.members()["Ada"].last_day) == "2099-01-01"
    assert at_the_door(home, ADA) == Reason.NOT_LIVE

    clips = [
        video(tmp_path / f"{order}.mkv", ADA.say(tuple(order), RNG(int(order) + 1)), order)
        for order in ORDERS[:2]
    ]
    assert "liveness" not in home.run("enrol", "ada", "--add", *clips[0], *clips[1])
    assert at_the_door(home, ADA) == "Ada"
    assert "given before" in home.refused("enrol", "Ada", "--add", *clips[0])


def test_every_unusable_file_is_named_with_its_cure(home, tmp_path):
    face, digits = face_of(ADA), ORDERS[0]
    voice = voice_of(ADA, digits)
    faults = {
        Reason.BLURRED: photo(tmp_path / "blurred.png", cv2.GaussianBlur(face, (0, 0), 5)),
        Reason.TOO_DARK: photo(tmp_path / "dark.png", face // 8),
        Reason.SEVERAL_FACES: photo(
            tmp_path / "two.png", np.hstack([face[:, 70:330], face_of(BO)[:, 70:330]])
        ),
        Reason.NO_FACE: photo(tmp_path / "wall.png", face[:, :80]),
        Reason.WRONG_DIGITS: sound(tmp_path / "other.wav", voice, ORDERS[1]),
        Reason.NO_SOUND: sound(tmp_path / "silent.wav", voice * 0, digits),
        Reason.CLIPPED: sound(tmp_path / "loud.wav", voice * 40, digits),
    }
    message = home.refused("enrol", "Ada", "--add", *(word for each in faults.values() for word in each))
    for reason, (_, path, *_) in faults.items():
        assert f"{path}: {ADVICE[reason]}" in message


def test_bad_files_and_digits_are_named(home, tmp_path):
    _, portrait = photo(tmp_path / "face.png", face_of(ADA, 1))
    (tmp_path / "notes.mp4").write_text("not a video")
    (tmp_path / "cut.png").write_bytes(portrait.read_bytes()[:2000])
    with (tmp_path / "huge.mp4").open("wb") as file:
        file.truncate(2**30)
    for option, name, digits, fault in [
        ("--video", "notes.mp4", ["12"], "is not a photo, video or sound"),
        ("--video", "face.png", ["12"], "has no sound"),
        ("--video", "absent.mp4", ["12"], "is not a file"),
        ("--video", "huge.mp4", ["12"], "over the limit"),
        ("--video", "notes.mp4", ["one two"], "give the 1 to 30 digits"),
        ("--photo", "cut.png", [], "cut short"),
    ]:
        message = home.refused("enrol", "Ada", "--add", option, tmp_path / name, *digits)
        assert name in message
        assert fault in message


def test_enrolment_needs_consent_a_face_and_every_digit(home, tmp_path):
    files = stills(tmp_path, BO)
    assert "without consent" in home.refused("enrol", "Bo", *files, typed="n\n")
    assert "without consent" in home.refused("enrol", "Bo", *files, typed="")
    assert "No recording shows the face" in home.refused("enrol", "Bo", "--consent", *files[2:])
    assert "must be said 3 times" in home.refused("enrol", "Bo", "--consent", *files[:-3])
    home.run("enrol", "Bo", "--consent", *files)
    assert home.members().keys() == {"Ada", "Bo"}


def test_someone_can_be_forgotten_while_another_is_being_recorded(home, monkeypatch):
    def sitting(*_):
        with open_site(home.folder) as site:
            site.forget(site.state.find("Ada"))
        return enrolment_clips(BO)

    monkeypatch.setattr(guided, "record_at_webcam", sitting)
    home.run("enrol", "Bo", "--consent")
    assert home.members().keys() == {"Bo"}


def test_someone_enrolled_is_recognised_under_any_name(home, tmp_path):
    files = stills(tmp_path, ADA)
    assert "already enrolled" in home.refused("enrol", "ADA", "--consent", *files)
    assert "this seems to be Ada" in home.refused("enrol", "Ida", "--consent", *files)
    home.run("enrol", "Ida", "--consent", "--lookalike", *files)
    assert home.members().keys() == {"Ada", "Ida"}


def test_calibrate_counts_errors_names_the_closest_pair_and_changes_nothing(home, tmp_path):
    alone = home.run("calibrate")
    assert "Not recognised: 0 of 3 recordings; the true rate may be up to 63.2%" in alone
    assert "without a second person" in alone
    assert "would take 29,956 strangers" in alone

    home.run("enrol", "Bo", "--consent", *stills(tmp_path, BO))
    assert "Taken for someone else: 0 of 8" in home.run("calibrate")

    home.run("enrol", "Ida", "--consent", "--lookalike", *stills(tmp_path, ADA))
    before = home.files()
    twins = home.run("calibrate")
    assert "Taken for someone else: 8 of 12" in twins
    assert re.search("Most confusable: (Ada as Ida|Ida as Ada)", twins)
    assert home.files() == before


def test_calibrate_needs_someone_enrolled(home):
    home.run("forget", "Ada", "--yes")
    assert "Nobody is enrolled" in home.refused("calibrate")


def test_two_people_never_share_a_template(home, tmp_path):
    other = photo(tmp_path / "other.png", face_of(STRANGER))
    assert "other.png: this does not seem to be Ada" in home.refused("enrol", "Ada", "--add", *other)
    message = home.refused("enrol", "Both", "--consent", "--lookalike", *stills(tmp_path, ADA), *other)
    assert "other.png: this does not seem to be the person in" in message


def test_rebuilding_adopts_a_new_pack_and_network_with_no_new_enrolment(
    home, networks, tmp_path, monkeypatch
):
    before = home.release()
    pack = dataclasses.replace(before.pack, parts={**before.pack.parts, "notes": {"edition": np.array(2)}})
    (tmp_path / "new.pack").write_bytes(pack.encode())
    monkeypatch.setenv("DOORWARD_MODELS", str(networks.folder))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    home.run("rebuild", "--pack", tmp_path / "new.pack")
    after = home.release()
    assert after.pack.fingerprint == pack.fingerprint != before.pack.fingerprint
    assert Networks.load(after.networks_folder).has_embedding
    assert after.model.templates.keys() == before.model.templates.keys()
    assert after.model.templates != before.model.templates
    assert len(list(home.folder.glob("models/*"))) == 2  # with those that `rollback` returns to
    assert at_the_door(home, ADA) == Reason.NOT_LIVE  # which is said only of someone recognised


def test_a_guided_take_is_repeated_until_it_is_usable(home, capsys):
    release = home.release()
    verifier = Verifier(release.pack, Networks.load(release.networks_folder), {})
    shown = []

    def webcam(limit_s, *, muted):
        shown.append(capsys.readouterr().out)
        speech, *frames = BO.say(tuple(shown[-1].rpartition("Say:")[2].split()), RNG(len(shown)))
        # Devices stamp with the machine's uptime.
        items = [*frames, *chunks(Sound(0.0, speech.samples * (not muted)))]
        for item in sorted(items, key=lambda item: item.time_s):
            yield dataclasses.replace(item, time_s=item.time_s + 86_400)

    clips = guided.record_clips(verifier, lambda limit_s: webcam(limit_s, muted=len(shown) == 1))
    assert len(shown) == len(clips) + 1
    assert ADVICE[Reason.NO_SOUND] in shown[2]
    assert sorted(digit for clip in clips for digit in clip.words) == sorted("0123456789" * 3)
    assert verifier.enrolment_problems([verifier.observe(clips[1].items(), clips[1].words)]) == [None]

    with pytest.raises(DoorwardError, match="4 tries at take 1 of 6"):
        guided.record_clips(
            verifier, lambda _: [Frame(0.0, face_of(BO)), Sound(0.0, np.zeros(16_000, np.float32))]
        )


@pytest.mark.parametrize("on_trial", [True, False])
def test_someone_enrolled_after_a_rebuild_is_known_to_the_previous_pack_too(
    home, tmp_path, monkeypatch, on_trial
):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert "no earlier pack" in home.refused("rollback")
    before = home.release().pack
    with open_site(home.folder) as site:
        site.commit(site.state.changed(doors={"front": DoorRecord(id="d" * 16)} if on_trial else {}))
        for edition in (2, 3)[: 1 + on_trial]:  # A pack that never left its trial is not returned to.
            rebuild(site, dataclasses.replace(before, parts={**before.parts, "n": {"n": np.array(edition)}}))
    monkeypatch.setattr("doorward_trainer.commands._site.pushing", lambda opening: opening)

    home.run("enrol", "Bo", *stills(tmp_path, BO), "--consent")
    if on_trial:
        kept = home.release(home.folder / "release-previous")
        assert (kept.pack.fingerprint, len(kept.templates)) == (before.fingerprint, 2)
    home.run("rollback")

    assert home.release().pack.fingerprint == before.fingerprint
    assert at_the_door(home, BO) == Reason.NOT_LIVE
    assert not (home.folder / "release-previous").exists()
