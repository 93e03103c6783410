"""The federation's certificate authority."""

import ipaddress
import secrets
from collections.abc import Iterable
from datetime import timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec

from loadmesh.errors import InputError
from loadmesh.wire.certificates import certify, key_from_pem, key_id, key_to_pem, new_key, node_host
from loadmesh_coordinator.store import Store

_AUTHORITY_LIFE = timedelta(days=20 * 365)


class Authority:
    def __init__(self, store: Store, life: timedelta) -> None:
        if store.setting("authority") is None:
            key = new_key()
            pem = certify(
                f"loadmesh authority {secrets.token_hex(8)}", key.public_key(), [], _AUTHORITY_LIFE, key, None
            )
            with store.transaction():
                store.set_setting("authority", pem.decode())
                store.set_setting("authority_key", key_to_pem(key).decode())
        self.pem = str(store.setting("authority")).encode()
        self.certificate = x509.load_pem_x509_certificate(self.pem)
        self._key = key_from_pem(str(store.setting("authority_key")).encode())
        self._life = life

    def certify_node(self, site: str, key: ec.EllipticCurvePublicKey) -> bytes:
        return certify(site, key, [x509.DNSName(node_host(key_id(key)))], self._life, self._key, self.certificate)

    def certify_server(self, hosts: Iterable[str], key: ec.EllipticCurvePublicKey) -> bytes:
        names = [_general_name(host) for host in dict.fromkeys(hosts)]
        return certify("loadmesh coordinator", key, names, self._life, self._key, self.certificate)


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
