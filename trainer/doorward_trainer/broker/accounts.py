"""Who may use the broker, and the topics that each may read and write. Every ACL rule is here."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from doorward.formats.signing import Record
from doorward.link.home_assistant import ACCESS_TOPIC, PERSON_TOPIC, birth_topic, discovery_topic
from doorward.link.messages import CHANNELS
from doorward.link.presets import contract, controller_root
from doorward.link.site_topics import FROM_SITE, TO_SITE, files_topic, site_root
from doorward.link.topics import door_root
from doorward.settings.door import HomeAssistantSettings, TriggerSettings
from doorward.settings.file import Section, Topic, TopicLevel
from doorward.settings.locks import CustomLock, DoorwardLock, LockSettings, Zigbee2MqttLock

Role = Literal["door", "lock", "site", "operator", "dashboard", "display", "trigger", "home-assistant"]

# Below a door's root. Requests are kept from dashboards, since a trigger may carry a keypad code.
DOOR_NEWS = (*CHANNELS, "display", "audit/head")
DOOR_REQUESTS = ("trigger", "inhibit/set")

_OUR_ROOTS = (door_root(""), controller_root(""), site_root(""))


@dataclass(frozen=True)
class Access:
    """MQTT topic filters."""

    read: frozenset[str] = frozenset()
    write: frozenset[str] = frozenset()

    @classmethod
    def to(cls, *, read: Iterable[str] = (), write: Iterable[str] = ()) -> "Access":
        return cls(frozenset(read), frozenset(write))

    def __add__(self, other: "Access") -> "Access":
        return Access(self.read | other.read, self.write | other.write)


class Wiring(Section):
    """The part of a door.toml that decides its topics. The files that the rest names need not exist yet."""

    door: TopicLevel
    lock: LockSettings | None = None
    triggers: list[TriggerSettings] = Field(default=[], max_length=32)
    home_assistant: HomeAssistantSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _only_these(cls, table: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in table.items() if name in cls.model_fields}


class Account(Record):
    role: Role
    name: TopicLevel
    # 120 random bits, and short enough for a lock's set-up page.
    password: Annotated[str, Field(pattern=r"^[0-9a-f]{30}$")] = Field(
        default_factory=lambda: secrets.token_hex(15), repr=False
    )
    wirings: tuple[Wiring, ...] = ()  # a door's own, or those of the doors that command a lock
    doors: tuple[TopicLevel, ...] = ()  # those that an operator, dashboard, display or trigger is kept to
    topics: tuple[Topic, ...] = ()  # a trigger's own, which doors name in [[triggers]]
    plain: bool = False  # uses the listener without TLS, and only that

    @property
    def username(self) -> str:
        return username(self.role, self.name)

    @property
    def locks(self) -> list[LockSettings]:
        return [wiring.lock for wiring in self.wirings if wiring.lock]

    @property
    def access(self) -> Access:
        match self.role:
            case "door":
                return _door(self.wirings[0])
            case "lock":
                return sum(map(_lock, self.locks), Access())
            case "site":
                own = f"{site_root('+')}/#"
                return Access.to(
                    read=[own, *self._of_doors((*DOOR_NEWS, *TO_SITE))],
                    write=[own, *self._of_doors((*DOOR_REQUESTS, *FROM_SITE))],
                )
            case "operator":
                return Access.to(read=self._of_doors(DOOR_NEWS), write=self._of_doors(DOOR_REQUESTS))
            case "dashboard":
                return Access.to(read=self._of_doors(DOOR_NEWS))
            case "home-assistant":
                return sum(map(_home_assistant, self.wirings), Access())
            case "display":
                return Access.to(read=self._of_doors(["display"]))
            case "trigger":
                return Access.to(write=self.topics or self._of_doors(["trigger"]))

    def _of_doors(self, names: Iterable[str]) -> list[str]:
        return [f"{door_root(door)}/{name}" for name in names for door in self.doors or ["+"]]

    @model_validator(mode="after")
    def _options_suit_the_role(self) -> Self:
        if self.role == "door" and [wiring.door for wiring in self.wirings] != [self.name]:
            raise ValueError(f"a door needs one --settings, a door.toml whose `door` is {self.name!r}")
        if self.role == "lock" and not 0 < len(self.locks) == len(self.wirings):
            raise ValueError("a lock needs --settings, a door.toml with a [lock] table")
        announced = [wiring for wiring in self.wirings if wiring.home_assistant]
        if self.role == "home-assistant" and not 0 < len(announced) == len(self.wirings):
            raise ValueError("Home Assistant needs --settings, a door.toml with a [home_assistant] table")
        if self.doors if self.role in ("door", "lock", "home-assistant") else self.wirings:
            raise ValueError(
                "doors, locks and home-assistant take --settings, and the other roles take --door"
            )
        if self.topics and (self.role != "trigger" or self.doors):
            raise ValueError("--topic is for a trigger, in place of --door")
        has_tls = any(isinstance(lock, Zigbee2MqttLock | DoorwardLock) for lock in self.locks)
        if self.plain and (self.role != "lock" or has_tls):
            raise ValueError("--plain is for locks that have no TLS; give this one ca.crt")
        return self

    @model_validator(mode="after")
    def _others_topics_are_safe(self) -> Self:
        devices = sum((_lock(lock) for lock in self.locks if not isinstance(lock, DoorwardLock)), Access())
        sensors = [trigger.topic for wiring in self.wirings for trigger in wiring.triggers]
        for topic in (*devices.read, *devices.write, *sensors, *self.topics):
            stem = topic.removesuffix("#")
            if any(stem.startswith(root) or (stem != topic and root.startswith(stem)) for root in _OUR_ROOTS):
                raise ValueError(f"{topic!r} reaches into Doorward's own topics; give the device another")
            # Mosquitto would trim it, and so grant a different topic.
            if topic != topic.strip():
                raise ValueError(f"an ACL cannot hold {topic!r}; take the space off its end")
        return self


def username(role: str, name: str) -> str:
    """Safe in Mosquitto's files and as a file name. A hash keeps names apart that had to be changed."""
    slug = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()
    return f"{role}-{name}" if slug == name else f"{role}-{slug[:12]}.{digest[:12]}"


def _door(wiring: Wiring) -> Access:
    root = door_root(wiring.door)
    access = Access.to(
        read=[f"{root}/{name}" for name in (*DOOR_REQUESTS, "ping")] + [t.topic for t in wiring.triggers],
        write=[f"{root}/{name}" for name in (*DOOR_NEWS, *TO_SITE, "ping")],
    )
    access += Access.to(read=[f"{files_topic('+')}/#", *(f"{root}/{name}" for name in FROM_SITE)])
    if home := wiring.home_assistant:
        news = [f"{root}/{ACCESS_TOPIC}", f"{root}/{PERSON_TOPIC}", discovery_topic(wiring.door, home)]
        access += Access.to(read=[birth_topic(home)], write=news)
    if wiring.lock:
        commands, answers = _conversation(wiring.lock)
        # It reads the command topic too, to warn of a retained unlock.
        access += Access.to(read=[*answers, contract(wiring.lock).command_topic], write=commands)
    return access


def _home_assistant(wiring: Wiring) -> Access:
    root, home = door_root(wiring.door), wiring.home_assistant or HomeAssistantSettings()
    news = [f"{root}/{name}" for name in ("status", "state", "health", "release", ACCESS_TOPIC, PERSON_TOPIC)]
    access = Access.to(
        read=[*news, discovery_topic(wiring.door, home), birth_topic(home)],
        write=[f"{root}/trigger", f"{root}/inhibit/set", birth_topic(home)],
    )
    # An automation may stand in for a lock that has no MQTT.
    return access + _lock(wiring.lock) if isinstance(wiring.lock, CustomLock) else access


def _lock(lock: LockSettings) -> Access:
    if isinstance(lock, Zigbee2MqttLock):
        # The account is the bridge's, which serves every Zigbee device of the house.
        return Access.to(read=[f"{lock.base_topic}/#"], write=[f"{lock.base_topic}/#"])
    commands, answers = _conversation(lock)
    ping = [f"{controller_root(lock.name)}/ping"] if isinstance(lock, DoorwardLock) else []
    return Access.to(read=commands + ping, write=answers + ping)


def _conversation(lock: LockSettings) -> tuple[list[str], list[str]]:
    """The topics from door to lock, and those from lock to door."""
    terms = contract(lock)
    commands, answers = [terms.command_topic], [*terms.replies, *(each.topic for each in terms.availability)]
    if isinstance(lock, DoorwardLock):
        commands.append(f"{controller_root(lock.name)}/challenge")
        answers.append(f"{controller_root(lock.name)}/nonce")
    return commands, answers
