"""Sealing frames for the relay, so that it can neither read nor forge them. No I/O.

Each node signs a fresh X25519 key with the key of its certificate. Two neighbours agree on one AES key for each
direction. A parcel carries its own nonce, so any may be lost, repeated or overtaken.
"""

from collections.abc import Mapping

from cryptography.exceptions import InvalidSignature, InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from loadmesh.wire.certificates import DER, PrivateKey, key_id
from loadmesh.wire.v1.relay_pb2 import Offer, Parcel


class Seals:
    """For one attempt. `key_ids` has each neighbour's, from the plan."""

    def __init__(self, site: str, signer: PrivateKey, attempt: int, key_ids: Mapping[str, str]) -> None:
        self._attempt = attempt
        self._key_ids = key_ids
        self._secret = X25519PrivateKey.generate()
        public = self._secret.public_key().public_bytes_raw()
        self._offer = Offer(
            key=public,
            signer=signer.public_key().public_bytes(DER, formats.PublicFormat.SubjectPublicKeyInfo),
            signature=signer.sign(self._statement(site, public), ec.ECDSA(SHA256())),
        )
        self._sealing: dict[str, AESGCM] = {}
        self._opening: dict[str, AESGCM] = {}
        self._informed: set[str] = set()  # who has shown that it has the offer
        self._number = 0

    def is_agreed(self, peer: str) -> bool:
        return peer in self._sealing

    def seal(self, peer: str, frame: bytes) -> Parcel:
        """Until the peer's offer has come, the parcel holds only ours."""
        parcel = Parcel(peer=peer, attempt=self._attempt, offer=None if peer in self._informed else self._offer)
        if cipher := self._sealing.get(peer):
            parcel.number = self._number = self._number + 1
            parcel.sealed = cipher.encrypt(parcel.number.to_bytes(12), frame, None)
        return parcel

    def agree(self, parcel: Parcel) -> bool:
        """Whether the parcel brings its sender's first genuine offer."""
        peer, offer = parcel.peer, parcel.offer
        if self.is_agreed(peer) or peer not in self._key_ids:
            return False
        try:
            signer = formats.load_der_public_key(offer.signer)
            if not isinstance(signer, ec.EllipticCurvePublicKey) or key_id(signer) != self._key_ids[peer]:
                return False
            signer.verify(offer.signature, self._statement(peer, offer.key), ec.ECDSA(SHA256()))
            shared = self._secret.exchange(X25519PublicKey.from_public_bytes(offer.key))
        except (ValueError, InvalidSignature, UnsupportedAlgorithm):
            return False
        self._sealing[peer] = _cipher(shared, self._offer.key, offer.key)
        self._opening[peer] = _cipher(shared, offer.key, self._offer.key)
        return True

    def open(self, parcel: Parcel) -> bytes | None:
        """None unless the peer sealed it, for us and in this attempt."""
        try:
            frame = self._opening[parcel.peer].decrypt(parcel.number.to_bytes(12), parcel.sealed, None)
        except (KeyError, InvalidTag):
            return None
        self._informed.add(parcel.peer)
        return frame

    def _statement(self, site: str, key: bytes) -> bytes:
        return b"loadmesh relay offer %d %s %s" % (self._attempt, key.hex().encode(), site.encode())


def _cipher(shared: bytes, sender: bytes, recipient: bytes) -> AESGCM:
    return AESGCM(HKDF(SHA256(), 32, salt=None, info=b"loadmesh relay " + sender + recipient).derive(shared))
