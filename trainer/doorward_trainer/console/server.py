"""Serving the console: on loopback, or with TLS."""

import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from a2wsgi import WSGIMiddleware
from cryptography import x509

from doorward.errors import DoorwardError
from doorward_trainer.console.app import create_app
from doorward_trainer.console.desk import Desk


@dataclass(frozen=True)
class Listener:
    address: str = "127.0.0.1"
    port: int = 0  # 0: any that is free
    certificate: Path | None = None
    key: Path | None = None

    def hosts(self) -> list[str]:
        """The names that the console answers to. Raises DoorwardError if it may not listen here."""
        try:
            address = ipaddress.ip_address(self.address)
        except ValueError as error:
            raise DoorwardError("--listen takes an address, such as 127.0.0.1 or 0.0.0.0.") from error
        if bool(self.certificate) != bool(self.key):
            raise DoorwardError("Give --certificate and --key together.")
        if self.certificate:
            return _names_in(self.certificate)
        if not address.is_loopback:
            raise DoorwardError(
                "Passwords would cross the network in the clear. Give --certificate and --key, "
                "or leave --listen out and use an SSH tunnel."
            )
        return [str(address), "localhost"]


@contextmanager
def serving(desk: Desk, listener: Listener) -> Iterator[str]:
    """Yield the console's address, and serve it meanwhile."""
    hosts, tls = listener.hosts(), bool(listener.certificate)
    config = uvicorn.Config(
        WSGIMiddleware(create_app(desk, hosts, tls=tls), workers=16),  # type: ignore[arg-type]
        ssl_certfile=listener.certificate,
        ssl_keyfile=listener.key,
        # A forwarding header would let any local program choose its own address, and guess without limit.
        proxy_headers=False,
        access_log=False,
        server_header=False,
        log_level="error",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        raise DoorwardError(
            f"Cannot use {listener.key} ({error}). Give the certificate's key, as PEM."
        ) from error
    family = socket.AF_INET6 if ":" in listener.address else socket.AF_INET
    try:
        bound = socket.create_server((listener.address, listener.port), family=family)
    except OSError as error:
        raise DoorwardError(f"Cannot listen there: {error.strerror}. Try another --port.") from error
    # Connections inherit this. Without it a page's second piece waits 40 ms.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([bound],), daemon=True)
    host = f"[{hosts[0]}]" if ":" in hosts[0] else hosts[0]
    url = f"{'https' if tls else 'http'}://{host}:{bound.getsockname()[1]}/"
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
        bound.close()


def _names_in(certificate: Path) -> list[str]:
    try:
        extensions = x509.load_pem_x509_certificate(certificate.read_bytes()).extensions
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, x509.ExtensionNotFound):
        names = x509.SubjectAlternativeName([])
    hosts = [*names.get_values_for_type(x509.DNSName), *names.get_values_for_type(x509.IPAddress)]
    if not hosts:
        raise DoorwardError(
            f"{certificate} must be a PEM certificate whose subjectAltName names this machine."
        )
    return [str(host).lower() for host in hosts]
