"""Locks that obey their maker's contract to the letter. Anything else is noted as a violation."""
# ruff: noqa: RUF012

import json
import re


class Device:
    """`actions` holds what the hardware did. With `jammed`, it gives its maker's sign of failure."""

    def __init__(self, client):
        self.client, self.actions, self.violations, self.jammed = client, [], [], False
        client.on(self.command_topic, self._on_command)
        self.announce(True)

    def announce(self, online):
        self.client.publish(self.alive_topic, self.alive[online], retain=True)
        self.client.sync()

    def _on_command(self, message):
        try:
            assert not message.retain
            self.obey(message.payload.decode())
        except (AssertionError, KeyError, ValueError) as error:
            self.violations.append((message.payload, error))


class Zigbee2Mqtt(Device):
    settings = {"kind": "zigbee2mqtt", "name": "Hall/Front door"}
    command_topic, alive_topic = "zigbee2mqtt/Hall/Front door/set", "zigbee2mqtt/bridge/state"
    alive = ({"state": "offline"}, {"state": "online"})

    def obey(self, payload):
        assert json.loads(payload) == {"state": "UNLOCK"}
        # First the assumed state beside the stale true one, as a Yale does, and a message of nulls.
        states = [{"state": "UNLOCK", "lock_state": "locked", "action": "unlock"}, {"lock_state": None}]
        if not self.jammed:
            self.actions.append("unlock")
            states.append({"state": "UNLOCK", "lock_state": "unlocked"})
        for state in states:
            self.client.publish("zigbee2mqtt/Hall/Front door", state)


class Nuki(Device):
    settings = {"kind": "nuki", "id": "2bb28570"}
    command_topic, alive_topic = "nuki/2BB28570/lockAction", "nuki/2BB28570/connected"
    alive = ("false", "true")

    def obey(self, payload):
        action, states = {"1": ("unlock", ["2", "3"]), "3": ("unlatch", ["2", "7", "5", "3"])}[payload]
        self.client.publish("nuki/2BB28570/commandResponse", "0")
        if not self.jammed:
            self.actions.append(action)
        for state in ["2", "254"] if self.jammed else states:
            self.client.publish("nuki/2BB28570/state", state, retain=True)


class Shelly(Device):
    settings = {"kind": "shelly", "prefix": "shellyplus1-a8", "channel": 1}
    command_topic, alive_topic = "shellyplus1-a8/rpc", "shellyplus1-a8/online"
    alive = ("false", "true")

    def obey(self, payload):
        frame = json.loads(payload)
        params = frame["params"]
        assert set(frame) == {"id", "src", "method", "params"}
        assert (frame["method"], set(params), params["id"]) == ("Switch.Set", {"id", "on", "toggle_after"}, 1)
        assert (type(params["on"]), type(frame["id"])) == (bool, int)
        assert params["toggle_after"] > 0
        self.client.publish(f"{frame['src']}/rpc", {"id": frame["id"] + 1, "result": {"was_on": False}})
        if self.jammed:
            reply = {"error": {"code": -109, "message": "Precondition failed"}}
        else:
            reply = {"result": {"was_on": not params["on"]}}
            self.actions.append(("on" if params["on"] else "off", params["toggle_after"]))
        self.client.publish(f"{frame['src']}/rpc", {"id": frame["id"], "src": "shellyplus1-a8", **reply})


class Tasmota(Device):
    settings = {"kind": "tasmota", "topic": "strike"}
    command_topic, alive_topic = "cmnd/strike/TimedPower1", "tele/strike/LWT"
    alive = ("Offline", "Online")

    def obey(self, payload):
        assert re.fullmatch(r"[1-9]\d*,[01]", payload)
        milliseconds, power = map(int, payload.split(","))
        assert milliseconds % 50 == 0
        if self.jammed:  # firmware that is too old for the command
            self.client.publish("stat/strike/RESULT", {"Command": "Unknown"})
            return
        state = "ON" if power else "OFF"
        self.actions.append((state.lower(), milliseconds / 1000))
        self.client.publish("stat/strike/RESULT", {"POWER": state})
        self.client.publish("stat/strike/POWER", state)


class Esphome(Device):
    settings = {"kind": "esphome", "prefix": "porch", "id": "front_door"}
    command_topic, alive_topic = "porch/lock/front_door/command", "porch/status"
    alive = ("offline", "online")

    def obey(self, payload):
        action = {"UNLOCK": "unlock", "OPEN": "unlatch"}[payload.upper()]
        if not self.jammed:
            self.actions.append(action)
        for state in ("UNLOCKING", "JAMMED" if self.jammed else "UNLOCKED"):
            self.client.publish("porch/lock/front_door/state", state, retain=True)


class NukiHub(Device):
    """Has no preset, so it stands for the custom kind. It writes its own `ack` on the command topic."""

    command_topic, alive_topic = "nukihub/lock/action", "nukihub/alive"
    alive = ("offline", "online")
    settings = {
        "kind": "custom",
        "command_topic": command_topic,
        "payload": "unlatch",
        "state_topic": "nukihub/lock/state",
        "open_state": "unlatched",
        "failed_state": "motorBlocked",
        "availability_topic": alive_topic,
    }

    def obey(self, payload):
        if payload != "ack":
            assert payload == "unlatch"
            self.client.publish(self.command_topic, "ack")
            if not self.jammed:
                self.actions.append(payload)
            self.client.publish("nukihub/lock/state", "motorBlocked" if self.jammed else "unlatched")
