import ipaddress
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from doorward.errors import DoorwardError
from doorward.link.broker import Broker
from doorward.link.payloads import value_at
from doorward.settings.door import BrokerSettings
from tests.broker_fixtures import PATIENCE_S, Mosquitto, wait_until

ROOT = "doorward/v1/front"


def echoes(link):
    return link.round_trip(time.monotonic() + 2)


def write_certificate(path):
    """Self-signed for loopback, with its key in the same file."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test broker")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    return path


def test_retained_state_returns_after_the_broker_forgets_it(broker, client, connect):
    link, _ = connect()
    link.retain(f"{ROOT}/state", b"old")
    broker.kill()
    link.retain(f"{ROOT}/state", b"new")
    link.send(f"{ROOT}/decision", b"late")
    client.forget()
    broker.start()
    wait_until(lambda: client.payloads(f"{ROOT}/state")[-1:] == [b"new"])
    assert client.next(f"{ROOT}/status") == b"online"
    assert client.payloads(f"{ROOT}/decision") == []


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_network_thread_that_dies_is_started_again(connect, monkeypatch):
    link, _ = connect()
    thread = link._client._thread
    with monkeypatch.context() as patch:
        patch.setattr(link._client, "loop_misc", lambda: 1 / 0)
        thread.join(PATIENCE_S)
    link.tend()
    wait_until(lambda: echoes(link))


def test_a_handler_that_fails_does_not_end_the_connection(client, connect):
    link, _ = connect(lambda link: link.subscribe("bell", lambda message: 1 / 0))
    client.publish("bell")
    client.sync()
    assert link.round_trip(time.monotonic() + PATIENCE_S)


def test_tls_needs_the_right_authority_and_survives_a_reset(mosquitto_program, tmp_path):
    right, wrong = write_certificate(tmp_path / "right.pem"), write_certificate(tmp_path / "wrong.pem")
    config = f"certfile {right}\nkeyfile {right}\nallow_anonymous true"
    with closing(Mosquitto(mosquitto_program, tmp_path, config)) as server:
        with closing(Broker(BrokerSettings(port=server.port, ca_file=wrong), ROOT)) as link:
            link.start()
            assert "broker.ca_file" in wait_until(lambda: link.fault)
        with closing(Broker(BrokerSettings(port=server.port, ca_file=right), ROOT)) as link:
            link.start()
            wait_until(lambda: echoes(link))
            link.abort()
            assert not link.send("lock", b"UNLOCK")
            wait_until(lambda: echoes(link))


def test_a_refused_account_names_the_settings(mosquitto_program, tmp_path):
    with (
        closing(Mosquitto(mosquitto_program, tmp_path, "allow_anonymous false")) as server,
        closing(Broker(BrokerSettings(port=server.port), ROOT)) as link,
    ):
        link.start()
        wait_until(lambda: link.fault)
        with pytest.raises(DoorwardError, match=r"broker\.username"):
            link.wait_until_connected(0)


def test_values_are_read_as_text():
    payload = b'{"a": {"b": 12, "on": true, "none": null}, "c": "x"}'
    fields = ("a.b", "a.on", "a.none", "a", "c", "c.d")
    assert [value_at(payload, field) for field in fields] == ["12", "true", None, None, "x", None]
    assert value_at(b" ON\n") == "ON"


@given(st.binary(), st.sampled_from(["", "a", "a.b"]))
def test_no_payload_makes_reading_fail(payload, field):
    assert isinstance(value_at(payload, field), str | None)
