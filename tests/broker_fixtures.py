"""A real Mosquitto on loopback, and a client that remembers what it hears."""

import getpass
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import threading
import time
from contextlib import closing
from socket import IPPROTO_TCP, TCP_NODELAY

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

# Only a failing test waits this long.
PATIENCE_S = 90


def wait_until(condition, what="a condition", timeout_s=PATIENCE_S):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Mosquitto:
    def __init__(self, program, folder, extra="allow_anonymous true"):
        self._program, self._folder, self._extra = program, folder, extra
        self.port = None
        while not self._launch(20_000 + secrets.randbelow(10_000)):
            # These lie below the ports that the kernel hands out, so a restart finds its port still free.
            assert "already in use" in self._log.read_text(), self._log.read_text()

    def start(self):
        assert self._launch(self.port), self._log.read_text()

    def kill(self):
        self._process.kill()
        self._process.wait()

    close = kill

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def subscriptions(self, id_prefix):
        return sorted(set(re.findall(rf": {id_prefix}\S* \d (.+)", self._log.read_text())))

    def _launch(self, port):
        self.port, self._log = port, self._folder / "mosquitto.log"
        config = self._folder / "mosquitto.conf"
        lines = [f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", "set_tcp_nodelay true"]
        lines += [f"log_type {kind}" for kind in ("error", "information", "subscribe")]
        config.write_text("\n".join([*lines, self._extra, ""]))
        with self._log.open("w") as log:
            self._process = subprocess.Popen([self._program, "-c", config], stderr=log)
        wait_until(
            lambda: " running" in self._log.read_text() or self._process.poll() is not None, "Mosquitto"
        )
        return self._process.poll() is None


class Listener:
    """Hears every topic, and reconnects by itself."""

    def __init__(self, port):
        self.messages = []
        self._taken = {}
        self._handlers = []
        self._subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.reconnect_delay_set(0.05, 0.2)
        self._client.on_connect = lambda client, *_: client.subscribe("#")
        self._client.on_socket_open = lambda _, __, sock: sock.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_disconnect = lambda *_: self._subscribed.clear()
        self._client.on_message = self._on_message
        self._client.connect_async("127.0.0.1", port)
        self._client.loop_start()
        self.sync()

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload=b"", **options):
        self._client.publish(topic, json.dumps(payload) if isinstance(payload, dict) else payload, **options)

    def on(self, topic, handler):
        """Call `handler(message)` for each message on `topic`, as a device would."""
        self._handlers.append((topic, handler))

    def payloads(self, topic):
        return [message.payload for message in self.messages if message.topic == topic]

    def next(self, topic):
        """The first payload on `topic` that this method has not yet returned."""
        index = self._taken.get(topic, 0)
        self._taken[topic] = index + 1
        return wait_until(lambda: self.payloads(topic)[index:], topic)[0]

    def next_json(self, topic):
        return json.loads(self.next(topic))

    def forget(self):
        self.messages, self._taken = [], {}

    def sync(self):
        """Return once the broker has passed on all that this client sent."""
        topic = f"sync/{secrets.token_hex(8)}"

        def echoed():
            if self._subscribed.is_set():
                self.publish(topic)
            return self.payloads(topic)

        wait_until(echoed, "the broker")

    def _on_message(self, _client, _data, message):
        self.messages.append(message)
        for topic, handler in self._handlers:
            if topic == message.topic:
                handler(message)


@pytest.fixture(scope="session")
def mosquitto_program(require):
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin:/opt/homebrew/sbin")
    require(program, "needs Mosquitto")
    return program


@pytest.fixture
def broker(mosquitto_program, tmp_path_factory):
    with closing(Mosquitto(mosquitto_program, tmp_path_factory.mktemp("broker"))) as running:
        yield running


@pytest.fixture
def client(broker):
    with closing(Listener(broker.port)) as listener:
        yield listener
