"""A real Mosquitto on loopback with the files that `doorward broker` writes, and clients that log in."""

import getpass
import queue
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from doorward_trainer.broker.mosquitto import server_files
from doorward_trainer.broker.plan import Listeners, Plan
from tests.broker_fixtures import PATIENCE_S, wait_until


def loopback_plan(*accounts):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"port": one.getsockname()[1], "plain_port": other.getsockname()[1]}
    return Plan.new(Listeners(hosts=("127.0.0.1", "hub.example"), address="127.0.0.1", **ports)).changed(
        accounts=accounts
    )


def strict_context(plan):
    context = ssl.create_default_context(cadata=plan.authority.certificate)
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13
    return context


class SecuredMosquitto:
    def __init__(self, program, folder, plan):
        self._folder, self._log, self._clients = folder, folder / "log", ExitStack()
        self._write(plan)
        # As Debian's main file, which includes ours last.
        self._command = [program, "-c", folder / "main"]
        (folder / "main").write_text(
            f"user {getpass.getuser()}\nlog_type all\npersistence true\npersistence_location {folder}/\n"
            f"include_dir {folder}\n"
        )
        self.start()

    def start(self):
        with self._log.open("w") as log:
            self._process = subprocess.Popen(self._command, stderr=log)
        wait_until(lambda: " running" in self.log or self._process.poll() is not None)
        assert self._process.poll() is None, self.log

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def close(self):
        self._clients.close()
        self._process.kill()
        self._process.wait()

    def stop(self):
        """As systemd does, which makes it save what it retains."""
        self._process.terminate()
        self._process.wait()

    def reload(self, plan):
        before = self.log.count("Reloading")
        self._write(plan)
        self._process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log.count("Reloading") > before)

    def login(self, account, *, plain=None, client_id=""):
        """`None` logs in as nobody. The listener is the account's own unless `plain` says otherwise."""
        plain = account.plain if plain is None else plain
        port = self.plan.listeners.plain_port if plain else self.plan.listeners.port
        session = Session(account, port, None if plain else strict_context(self.plan), client_id)
        self._clients.callback(session.close)
        return session

    def _write(self, plan):
        self.plan = plan
        for name, text in server_files(plan, self._folder).items():
            (self._folder / name).touch(0o600)
            (self._folder / name).write_text(text, encoding="utf-8")


class Session:
    """Subscribes to everything. It speaks MQTT 5, in which the broker says when it refuses a message."""

    def __init__(self, account, port, context, client_id):
        self.heard, self._answers = {}, queue.Queue()  # the last payload of each topic
        self.messages, self.handlers, self._asking = [], [], threading.Lock()
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
        )
        client.on_connect = client.on_publish = lambda *reply: self._answers.put(not reply[3].is_failure)
        client.on_subscribe = lambda *_: self._answers.put(True)
        client.on_message = self._on_message
        if account:
            client.username_pw_set(account.username, account.password)
        if context:
            client.tls_set_context(context)
        client.connect("127.0.0.1", port)
        client.loop_start()
        self.accepted = self._answers.get(timeout=PATIENCE_S)
        if self.accepted:
            self.sync()

    @property
    def connected(self):
        return self._client.is_connected()

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload=b"x", retain=False):
        """Whether the broker took it."""
        with self._asking:
            self._client.publish(topic, payload, qos=1, retain=retain)
            return self._answers.get(timeout=PATIENCE_S)

    def sync(self):
        """Return once all that the broker has passed on to this client has arrived."""
        with self._asking:
            self._client.subscribe("#")
            self._answers.get(timeout=PATIENCE_S)

    def _on_message(self, _client, _data, message):
        self.messages.append(message)
        self.heard[message.topic] = message.payload
        for handler in self.handlers:
            handler(message)
