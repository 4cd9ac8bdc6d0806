"""door.toml, and lock.toml for Doorward's own lock controller."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import AfterValidator, Field, model_validator

from doorward.formats.roster import RandomId
from doorward.settings.file import (
    KeyInFile,
    LocalPath,
    Pin,
    SecretInFile,
    Section,
    Topic,
    TopicLevel,
    WrittenKey,
)
from doorward.settings.locks import LockSettings, OpenSeconds

Phrase = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


def _bare_host(host: str) -> str:
    if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[\da-fA-F]*:[\da-fA-F]*:[\w:.%]*", host, re.ASCII):
        raise ValueError('give a name or address alone, such as "hub.local"; the port has its own setting')
    return host


class BrokerSettings(Section):
    host: Annotated[str, AfterValidator(_bare_host)] = "127.0.0.1"
    port: int | None = Field(default=None, ge=1, le=65_535)
    username: str | None = None
    written_password: str | None = Field(default=None, alias="password", repr=False)
    filed_password: SecretInFile | None = Field(default=None, alias="password_file", repr=False)
    ca: str | None = Field(default=None, min_length=1, repr=False)
    ca_file: LocalPath | None = None

    @model_validator(mode="after")
    def _password_has_a_name(self) -> Self:
        if self.password is not None and not self.username:
            raise ValueError("a password needs a `username`; add one")
        if None not in (self.written_password, self.filed_password):
            raise ValueError("there is both a `password` and a `password_file`; remove one")
        return self

    @property
    def password(self) -> str | None:
        return self.filed_password if self.written_password is None else self.written_password

    @property
    def tls(self) -> bool:
        return bool(self.ca or self.ca_file)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)


class SiteSettings(Section):
    """Written by `doorward door add`."""

    id: RandomId
    key: WrittenKey
    door_id: RandomId
    pairing_secret: str = Field(default="", repr=False)


class CameraSettings(Section):
    source: Literal["picamera2", "usb"] = "picamera2"
    index: int = Field(default=0, ge=0, le=63)
    path: str | None = None
    width: int = Field(default=640, ge=160, le=1920)
    height: int = Field(default=480, ge=120, le=1440)
    frame_rate: float = Field(default=25, ge=15, le=60)
    rotation: Literal[0, 90, 180, 270] = 0
    lag_ms: float = Field(default=0, ge=-500, le=500)

    @model_validator(mode="after")
    def _path_is_for_usb(self) -> Self:
        if self.path and self.source != "usb":
            raise ValueError('`path` is for USB cameras; set source = "usb", or use `index`')
        return self


class MicrophoneSettings(Section):
    device: str | None = None
    silence_s: float = Field(default=60, ge=0)


class ReplaySettings(Section):
    folder: LocalPath
    wait_s: float = Field(default=60, gt=0, le=3600)
    real_time: bool = True


class SpeakerSettings(Section):
    enabled: bool = True
    device: str = "default"
    voice: str = "en"


class GpioSettings(Section):
    button: Pin | None = None
    light: Pin | None = None

    @model_validator(mode="after")
    def _pins_differ(self) -> Self:
        if self.button is not None and self.button == self.light:
            raise ValueError("`button` and `light` have the same pin; give each its own")
        return self


class TriggerSettings(Section):
    topic: Topic
    field: str = ""
    equals: str | None = None
    claim_field: str | None = None


class ThrottleSettings(Section):
    free_failures: int = Field(default=3, ge=1, le=100)
    pause_after: int = Field(default=8, ge=2, le=1000)
    pause_s: float = Field(default=300, ge=1, le=3600)

    @model_validator(mode="after")
    def _slow_before_pausing(self) -> Self:
        if self.pause_after <= self.free_failures:
            raise ValueError("`pause_after` must be more than `free_failures`; raise it")
        return self


class ClockSettings(Section):
    trust: Literal["synchronised", "always"] = "synchronised"
    marker: LocalPath = Path("/run/systemd/timesync/synchronized")


class AuditSettings(Section):
    max_megabytes: float = Field(default=16, ge=0.25, le=256)
    max_days: float = Field(default=90, gt=0, le=36_500)


class HomeAssistantSettings(Section):
    prefix: Topic = "homeassistant"
    names: bool = False


class Messages(Section):
    """What the door says and displays."""

    prompt: Phrase = "Say"
    welcome: Phrase = "Welcome."
    try_again: Phrase = "Not recognised. Please try again."
    face_camera: Phrase = "Please look at the camera and try again."
    come_closer: Phrase = "Please come closer and try again."
    one_at_a_time: Phrase = "One person at a time, please."
    too_dark: Phrase = "It is too dark to see you."
    too_bright: Phrase = "The light is too strong. Please shade your face."
    hold_still: Phrase = "Please hold still and try again."
    speak_up: Phrase = "Please speak up and try again."
    speak_softly: Phrase = "Please speak more softly and try again."
    not_now: Phrase = "Your pass does not open this door now."
    paused: Phrase = "Too many tries. Please wait, or use your key."
    out_of_service: Phrase = "Out of service. Please use your key."
    lock_fault: Phrase = "The lock cannot be reached. Please use your key."
    watch_only: Phrase = "Recognised. Please use your key."
    enrol_start: Phrase = "Look at the camera, and repeat each line of digits."
    enrol_again: Phrase = "Once more, please."
    enrol_done: Phrase = "Thank you. That is all."


class DoorSettings(Section):
    door: TopicLevel
    state: LocalPath
    # A door is either paired with its site, or follows a folder.
    site: SiteSettings | None = None
    release: LocalPath | None = None
    site_key: KeyInFile | None = None
    watch_only: bool = False
    pace: float = Field(default=1, ge=1, le=4)
    scores: Literal["none", "recognised", "all"] = "recognised"

    lock: LockSettings | None = None
    broker: BrokerSettings = BrokerSettings()
    camera: CameraSettings = CameraSettings()
    microphone: MicrophoneSettings = MicrophoneSettings()
    replay: ReplaySettings | None = None
    speaker: SpeakerSettings = SpeakerSettings()
    messages: Messages = Messages()
    gpio: GpioSettings = GpioSettings()
    triggers: list[TriggerSettings] = Field(default=[], max_length=32)
    throttle: ThrottleSettings = ThrottleSettings()
    clock: ClockSettings = ClockSettings()
    audit: AuditSettings = AuditSettings()
    home_assistant: HomeAssistantSettings | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if [self.release is None, self.site_key is None] != [self.site is not None] * 2:
            raise ValueError(
                "give either the [site] table of `doorward door add`, or both `release` and `site_key`"
            )
        if self.lock is None and not self.watch_only:
            raise ValueError("lock: add a [lock] table, or set watch_only = true")
        if self.replay and self.model_fields_set & {"camera", "microphone"}:
            raise ValueError("replay: it replaces [camera] and [microphone]; remove it, or them")
        return self

    @property
    def release_folder(self) -> Path:
        return self.release or self.state / "release"

    @property
    def first_site_key(self) -> Ed25519PublicKey:
        key = self.site.key if self.site else self.site_key
        assert key is not None
        return key


class ControllerSettings(Section):
    name: TopicLevel
    door_keys: list[KeyInFile] = Field(min_length=1, max_length=16)
    pin: Pin
    active_high: bool = True
    open_s: OpenSeconds = 3
    broker: BrokerSettings = BrokerSettings()
