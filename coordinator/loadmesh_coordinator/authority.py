"""The federation's certificate authority: its own root, or an intermediate of the organisation's."""

import ipaddress
import logging
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from loadmesh.errors import InputError, option
from loadmesh.wire.certificates import PEM, Signer, certify, key_from_pem, key_id, key_to_pem, new_key, node_host
from loadmesh_coordinator.store import Store

log = logging.getLogger(__name__)

_AUTHORITY_LIFE = timedelta(days=20 * 365)


class Intermediate(NamedTuple):
    """`chain` starts with its own certificate."""

    chain: list[x509.Certificate]
    key: Signer

    @classmethod
    def read(cls, certificate: Path, key_file: Path) -> "Intermediate":
        try:
            chain = x509.load_pem_x509_certificates(certificate.read_bytes())
            key = load_pem_private_key(key_file.read_bytes(), None)
            extensions = [extension.value for extension in chain[0].extensions]
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise InputError(
                f"{certificate} and {key_file} must be certificates and an unencrypted key, in PEM."
            ) from None
        if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
            raise InputError(f"{key_file} must be an RSA or ECDSA key.")
        if key.public_key() != chain[0].public_key():
            raise InputError(f"{key_file} is not the key of the first certificate in {certificate}.")
        is_authority = any(isinstance(value, x509.BasicConstraints) and value.ca for value in extensions)
        if not is_authority or any(
            isinstance(value, x509.KeyUsage) and not value.key_cert_sign for value in extensions
        ):
            raise InputError(f"{certificate} may not sign certificates. Ask for one with CA:TRUE and keyCertSign.")
        return cls(chain, key)


class Authority:
    """`pem` is all that nodes trust.

    For an intermediate it is a self-signed twin, of the same name and key. What the intermediate signs is then valid
    under both, and nothing else that the organisation has signed gets in.
    """

    def __init__(self, store: Store, life: timedelta, intermediate: Intermediate | None = None) -> None:
        self._life = life
        self._chain = intermediate.chain if intermediate else []
        self._require_valid()
        if store.setting("authority") is None:
            _found(store, intermediate)
        self.pem = str(store.setting("authority")).encode()
        self.certificate = own = x509.load_pem_x509_certificate(self.pem)
        if intermediate:
            if (own.subject, own.public_key()) != (self._chain[0].subject, self._chain[0].public_key()):
                raise InputError(
                    f"This federation's nodes trust {own.subject.rfc4514_string()}, and "
                    f"{option('authority_certificate')} has another name or key. Renew it with the same ones, or "
                    f"found a new federation in another {option('state')}."
                )
            self._key = intermediate.key
        elif stored := store.setting("authority_key"):
            self._key = key_from_pem(stored.encode())
        else:
            raise InputError(
                f"This federation's authority is {own.subject.rfc4514_string()}. Give its "
                f"{option('authority_certificate')} and {option('authority_key')}."
            )

    def certify_node(self, site: str, key: ec.EllipticCurvePublicKey) -> bytes:
        return self._certify(site, key, [x509.DNSName(node_host(key_id(key)))])

    def certify_server(self, hosts: Iterable[str], key: ec.EllipticCurvePublicKey) -> bytes:
        return self._certify("loadmesh coordinator", key, [_general_name(host) for host in dict.fromkeys(hosts)])

    def _certify(self, name: str, key: ec.EllipticCurvePublicKey, hosts: list[x509.GeneralName]) -> bytes:
        self._require_valid()
        life = min([self._life, *(link.not_valid_after_utc - datetime.now(UTC) for link in self._chain)])
        if life < self._life:
            log.warning("The authority's certificate runs out in %s days. Renew it, and restart.", life.days)
        own = certify(name, key, hosts, life, self._key, self.certificate)
        return own + b"".join(link.public_bytes(PEM) for link in self._chain)

    def _require_valid(self) -> None:
        for link in self._chain:
            if not link.not_valid_before_utc <= datetime.now(UTC) < link.not_valid_after_utc:
                raise InputError(
                    f"The certificate of {link.subject.rfc4514_string()} is valid from {link.not_valid_before_utc} to "
                    f"{link.not_valid_after_utc}. Have it renewed with the same name and key."
                )


def _found(store: Store, intermediate: Intermediate | None) -> None:
    """An intermediate's key stays in the organisation's file."""
    with store.transaction():
        if intermediate:
            key, own = intermediate.key, intermediate.chain[0]
            pem = certify(own.subject, key.public_key(), [], _AUTHORITY_LIFE, key, own)
        else:
            key, name = new_key(), f"loadmesh authority {secrets.token_hex(8)}"
            pem = certify(name, key.public_key(), [], _AUTHORITY_LIFE, key, None)
            store.set_setting("authority_key", key_to_pem(key).decode())
        store.set_setting("authority", pem.decode())
    log.info("Founded a new federation, since the state folder held none")


def requested_key(signing_request: bytes) -> ec.EllipticCurvePublicKey:
    """The key that a request proves possession of. Whatever else it asks for is ignored."""
    try:
        request = x509.load_pem_x509_csr(signing_request)
        key = request.public_key()
        if isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name == "secp256r1" and request.is_signature_valid:
            return key
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        pass
    raise InputError("The signing request must be signed by its own P-256 key.")


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.lower())
