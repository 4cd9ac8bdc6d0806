"""The self-check. Each step returns a finding or raises DoorwardError with the cure; none opens the lock."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from doorward.capture.device import Device
from doorward.capture.live import LiveSensors
from doorward.checks import aim
from doorward.checks.levels import light_level, sound_level
from doorward.door import releases, rules
from doorward.door.clock import Clock
from doorward.door.identity import SiteTrust
from doorward.door.prompts import fresh_prompt
from doorward.door.store import LOW_DISK_BYTES
from doorward.errors import DoorwardError
from doorward.face.networks import Networks
from doorward.face.tracker import FaceTracker, Sighting
from doorward.formats.release import Release, load_release
from doorward.link.broker import Broker
from doorward.link.locks import MqttLock
from doorward.link.speaker import Speaker
from doorward.link.topics import door_root
from doorward.media import Frame, Sound
from doorward.settings.door import DoorSettings

SAMPLE_S = 2.0
LEAST_FRAME_RATE_HZ = 15
_BROKER_S = 5.0


@dataclass(frozen=True)
class Finding:
    subject: str
    passed: bool
    text: str


def finding(subject: str, step: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, step())
    except DoorwardError as error:
        return Finding(subject, False, str(error))


class Inspection:
    def __init__(self, settings: DoorSettings, stack: ExitStack) -> None:
        self._settings = settings
        self._sensors = stack.enter_context(closing(LiveSensors(settings.camera, settings.microphone)))
        self._broker = stack.enter_context(
            closing(Broker(settings.broker, door_root(settings.door), announce=False))
        )
        self._lock = MqttLock(self._broker, settings.lock) if settings.lock else None
        self._broker.start()

    def findings(self) -> Iterator[Finding]:
        """A step that rests on one that failed is left out."""
        yield (release := finding("release", self._check_release))
        yield finding("disk", self._check_disk)
        if release.passed:
            yield finding("clock", self._check_clock)
        yield (camera := finding("camera", self._check_camera))
        if camera.passed:
            yield finding("light", lambda: light_level(self._frames[-1].rgb))
        yield (microphone := finding("microphone", self._check_microphone))
        if self._settings.speaker.enabled:
            yield finding("speaker", self._check_speaker)
        yield (broker := finding("broker", self._check_broker))
        if broker.passed:
            yield finding("lock", self._check_lock)
        if release.passed and camera.passed and microphone.passed:
            yield finding("speed", self._check_speed)

    def aim(self, seconds: int) -> Iterator[Finding]:
        """Judge the framing each second while someone speaks, and then the level and the lag."""
        tracker = FaceTracker(Networks.load(self._release.networks_folder, embedding=False))
        sightings: list[Sighting] = []
        sounds: list[Sound] = []
        due_s = time.monotonic() + 0.9
        for item in self._sensors.record(seconds):
            if isinstance(item, Sound):
                sounds.append(item)
                continue
            if (sighting := tracker.push(item)) and sighting.fresh:
                sightings.append(sighting)
            if item.time_s >= due_s:
                due_s += 1
                yield finding("framing", partial(aim.framing, item, sighting))
        sound = _joined(sounds)
        yield finding("microphone", lambda: sound_level(sound.samples, of_speech=True))
        yield finding("lag", lambda: self._lag(aim.picture_lag_s(sightings, sound)))

    @cached_property
    def _release(self) -> Release:
        return load_release(self._settings.release_folder, SiteTrust(self._settings).keys)

    @cached_property
    def _frames(self) -> list[Frame]:
        return [item for item in self._sample(self._sensors.camera) if isinstance(item, Frame)]

    @cached_property
    def _sounds(self) -> list[Sound]:
        return [item for item in self._sample(self._sensors.microphone) if isinstance(item, Sound)]

    def _sample(self, device: Device) -> list[Frame | Sound]:
        return list(self._sensors.record(SAMPLE_S, only=device))

    def _check_release(self) -> str:
        roster = self._release.roster
        if not roster.members:
            raise DoorwardError("Nobody is enrolled. Run `doorward enrol`.")
        return f"serial {roster.serial}, {len(roster.members)} enrolled"

    def _check_disk(self) -> str:
        state = self._settings.state
        folder = next(path for path in (state, *state.parents) if os.access(path, os.F_OK))
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise DoorwardError(f"Cannot write to {folder}. Give it to the daemon's user, or change `state`.")
        if (free := shutil.disk_usage(folder).free) < LOW_DISK_BYTES:
            raise DoorwardError(f"Only {free >> 20} MB are free under {folder}. Delete something.")
        return f"{free >> 20} MB free"

    def _check_clock(self) -> str:
        now, roster = Clock(self._settings.clock).now(), self._release.roster
        if not rules.clock_is_trusted(roster, now):
            raise DoorwardError(
                f"The time, {now.time:%F %R} UTC, is not trusted, so timed passes are refused. Let "
                'systemd-timesyncd reach a time server, or with a battery clock set clock.trust = "always".'
            )
        if rules.is_stale(roster, now):
            raise DoorwardError("The roster is too old, so nobody is admitted. Run `doorward release` again.")
        return f"{now.time:%F %R} UTC"

    def _check_camera(self) -> str:
        frames = self._frames
        rate_hz = (len(frames) - 1) / (frames[-1].time_s - frames[0].time_s) if len(frames) > 2 else 0
        if rate_hz < LEAST_FRAME_RATE_HZ:
            raise DoorwardError(
                f"{rate_hz:.0f} frames a second are too few for lips, which need {LEAST_FRAME_RATE_HZ}. "
                "Add light, or lower camera.width and camera.height."
            )
        height, width = frames[0].rgb.shape[:2]
        return f"{width}x{height} at {rate_hz:.0f} frames a second"

    def _check_microphone(self) -> str:
        return sound_level(_joined(self._sounds).samples, of_speech=False)

    def _check_speaker(self) -> str:
        Speaker(self._settings.speaker, "").say("1, 2, 3")
        return 'it should have said "1, 2, 3"'

    def _check_broker(self) -> str:
        self._broker.wait_until_connected(_BROKER_S)
        start_s = time.monotonic()
        if not self._broker.round_trip(start_s + _BROKER_S):
            raise DoorwardError(f"No echo on {self._broker.root}/ping. Let this account read and write it.")
        return f"round trip {1000 * (time.monotonic() - start_s):.0f} ms"

    def _check_lock(self) -> str:
        if self._lock is None:
            return "none, since this door only watches"
        contract = self._lock.contract
        if "retained-lock-command" in self._lock.alarms():
            raise DoorwardError(
                f"A command is retained on {contract.command_topic}, and may open the lock whenever it "
                "reconnects. Delete it: `mosquitto_pub -r -n -t TOPIC`."
            )
        if self._lock.online is False:
            raise DoorwardError("The lock says that it is offline. Check its power and its network.")
        if self._lock.online is None and contract.availability:
            raise DoorwardError(
                f"No sign of the lock on {contract.availability[0].topic}. Check [lock], the lock's own "
                "MQTT settings, and that this account may read that topic."
            )
        return f"{'online' if self._lock.online else 'it has no alive signal'}; `lock-test` opens it once"

    def _check_speed(self) -> str:
        verifier = releases.build_verifier(self._release)
        start_s = time.process_time()
        take = verifier.start(fresh_prompt(()))
        items: list[Frame | Sound] = [*self._frames, *self._sounds]
        for item in items:
            take.push(item)
        verifier.judge(take.finish())
        load = (time.process_time() - start_s) / SAMPLE_S
        if load > 1:
            raise DoorwardError(
                f"Scoring takes {load:.1f} s for each second of video. Lower camera.frame_rate or "
                "camera.width, and check the cooling and the power supply."
            )
        return f"{load:.0%} of one core; stand in view for a true figure"

    def _lag(self, lag_s: float) -> str:
        total_ms = round(self._settings.camera.lag_ms + 1000 * lag_s)
        if abs(lag_s) > aim.TOLERATED_LAG_S:
            raise DoorwardError(
                f"The picture lags the sound by {lag_s:.2f} s. Set camera.lag_ms = {total_ms}."
            )
        return f"the picture lags the sound by {1000 * lag_s:.0f} ms, which needs no setting"


def _joined(sounds: list[Sound]) -> Sound:
    if not sounds:
        raise DoorwardError("The microphone gave no sound in time. Check its cable, and try again.")
    return Sound(sounds[0].time_s, np.concatenate([sound.samples for sound in sounds]))
