"""Keys and certificates.

A node is its key. Its certificate's host name is made from the key's hash, so TLS itself checks the key of the
node that was dialled, no address appears in any certificate, and a name can be given again after a removal.
"""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

COORDINATOR_HOST = "coordinator.loadmesh"
# What a node asks for to reach enrolment on the control port.
ENROLMENT_HOST = "enrol.loadmesh"
PEM = formats.Encoding.PEM
DER = formats.Encoding.DER
# Certificates start this much early, for machines whose clocks differ.
_SKEW = timedelta(hours=1)

PrivateKey = ec.EllipticCurvePrivateKey
Signer = PrivateKey | rsa.RSAPrivateKey


class Identity(NamedTuple):
    site: str
    key_id: str


def new_key() -> PrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_to_pem(key: PrivateKey) -> bytes:
    return key.private_bytes(PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption())


def key_from_pem(pem: bytes) -> PrivateKey:
    key = formats.load_pem_private_key(pem, None)
    if not isinstance(key, PrivateKey):
        raise ValueError("not an elliptic-curve key")
    return key


def key_id(key: CertificatePublicKeyTypes) -> str:
    return hashlib.sha256(key.public_bytes(DER, formats.PublicFormat.SubjectPublicKeyInfo)).hexdigest()[:40]


def node_host(key_id: str) -> str:
    return f"{key_id}.node.loadmesh"


def identity(pem: bytes) -> Identity:
    certificate = x509.load_pem_x509_certificate(pem)
    name = certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value
    return Identity(str(name), key_id(certificate.public_key()))


def renewal_time(pem: bytes) -> datetime:
    """Two thirds through the certificate's life."""
    certificate = x509.load_pem_x509_certificate(pem)
    issued = certificate.not_valid_before_utc + _SKEW
    return issued + (certificate.not_valid_after_utc - issued) * 2 / 3


def signing_request(key: PrivateKey) -> bytes:
    request = x509.CertificateSigningRequestBuilder().subject_name(x509.Name([]))
    return request.sign(key, hashes.SHA256()).public_bytes(PEM)


def certify(
    name: str | x509.Name,
    key: CertificatePublicKeyTypes,
    hosts: list[x509.GeneralName],
    life: timedelta,
    signer: Signer,
    issuer: x509.Certificate | None,
) -> bytes:
    """Without an `issuer` the certificate is self-signed, and without `hosts` it is an authority's."""
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]) if isinstance(name, str) else name
    now, authority = datetime.now(UTC), not hosts
    # An organisation may derive a key's identifier in a way of its own.
    stated = [one.value for one in issuer.extensions] if issuer else []
    signer_id = next(
        (value for value in stated if isinstance(value, x509.SubjectKeyIdentifier)),
        x509.SubjectKeyIdentifier.from_public_key(signer.public_key()),
    )
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.subject if issuer else subject)
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _SKEW)
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(authority, 0 if authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(signer_id if authority else x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(signer_id), critical=False)
    )
    if hosts:
        purposes = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
        builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        builder = builder.add_extension(purposes, critical=False)
    return builder.sign(signer, hashes.SHA256()).public_bytes(PEM)
