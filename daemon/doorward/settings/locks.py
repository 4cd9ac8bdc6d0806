"""The [lock] table of door.toml, one class for each `kind`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from doorward.settings.file import Section, Topic, TopicLevel

OpenSeconds = Annotated[float, Field(ge=0.1, le=60)]


class _Lock(Section):
    # A motor lock behind Zigbee2MQTT has been seen to take 11 s to report.
    confirm_s: float = Field(default=15, ge=0.1, le=120)


class _Relay(_Lock):
    open_s: OpenSeconds = 3
    inverted: bool = False  # the door opens while the relay is off, as with a magnetic lock


class Zigbee2MqttLock(_Lock):
    kind: Literal["zigbee2mqtt"]
    name: Topic
    base_topic: Topic = "zigbee2mqtt"


class NukiLock(_Lock):
    kind: Literal["nuki"]
    id: str = Field(pattern=r"^[0-9A-Fa-f]{1,16}$")
    unlatch: bool = False


class ShellyLock(_Relay):
    kind: Literal["shelly"]
    prefix: Topic
    channel: int = Field(default=0, ge=0, le=199)


class TasmotaLock(_Relay):
    kind: Literal["tasmota"]
    topic: Topic
    relay: int = Field(default=1, ge=1, le=32)  # 0 would switch every relay
    full_topic: Topic = "%prefix%/%topic%/"

    @model_validator(mode="after")
    def _has_prefix(self) -> Self:
        if "%prefix%" not in self.full_topic:
            raise ValueError("`full_topic` must hold %prefix%; copy the device's FullTopic")
        return self


class EsphomeLock(_Lock):
    kind: Literal["esphome"]
    prefix: Topic
    id: TopicLevel
    unlatch: bool = False


class CustomLock(_Lock):
    kind: Literal["custom"]
    command_topic: Topic
    payload: str = Field(min_length=1, max_length=4096)
    state_topic: Topic | None = None
    state_field: str = ""
    open_state: str = "UNLOCKED"
    failed_state: str = "JAMMED"
    availability_topic: Topic | None = None
    online: str = "online"
    offline: str = "offline"

    @model_validator(mode="after")
    def _no_echo(self) -> Self:
        if self.state_topic == self.command_topic:
            raise ValueError("`state_topic` must differ from `command_topic`, or a command confirms itself")
        return self


class DoorwardLock(_Lock):
    kind: Literal["doorward"]
    name: TopicLevel


LockSettings = Annotated[
    Zigbee2MqttLock | NukiLock | ShellyLock | TasmotaLock | EsphomeLock | CustomLock | DoorwardLock,
    Field(discriminator="kind"),
]
