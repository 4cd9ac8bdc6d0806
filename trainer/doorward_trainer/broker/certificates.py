"""The site's own certificate authority, and the broker's certificate."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Self, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID
from pydantic import Field

from doorward.formats.signing import Record

# A Pi may boot with a clock that is years behind, and an expiry would shut every door on a forgotten date.
# The last is the date that RFC 5280 gives for "never".
_VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
_VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


class Identity(Record):
    """Both as PEM."""

    certificate: str
    key: str = Field(repr=False)

    @classmethod
    def authority(cls) -> Self:
        key, name = ec.generate_private_key(ec.SECP256R1()), _name("Doorward site CA")
        request = _request(name, key, is_authority=True).issuer_name(name)
        return cls._of(request.sign(key, hashes.SHA256()), key)

    def issue(self, hosts: Sequence[str]) -> Self:
        """A server's identity for these names and addresses, signed by this authority."""
        signer = cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(self.key.encode(), None))
        key = ec.generate_private_key(ec.SECP256R1())
        request = (
            _request(_name("Doorward broker"), key, is_authority=False)
            .issuer_name(x509.load_pem_x509_certificate(self.certificate.encode()).subject)
            .add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
        )
        return self._of(request.sign(signer, hashes.SHA256()), key)

    @classmethod
    def _of(cls, certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> Self:
        pem = serialization.Encoding.PEM
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return cls(certificate=certificate.public_bytes(pem).decode(), key=secret.decode())


def _request(
    name: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
) -> x509.CertificateBuilder:
    """From Python 3.13, clients check strictly, and insist on key usage and key identifiers."""
    usage = x509.KeyUsage(
        digital_signature=not is_authority,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(_VALID_UNTIL)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
