"""Pairwise masks that cancel, modulo 2³², in the sum over all sites."""

from collections.abc import Mapping

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

from loadmesh.errors import LoadmeshError, PeerError

Words = NDArray[np.uint32]
# Enough for several rounds, as a call to a cipher costs more than a round's words do.
_WORDS_AHEAD = 4096


class MaskKey:
    """A site's secret for one attempt. It opens its streams once, so that no mask is ever used twice."""

    def __init__(self, secret: bytes) -> None:
        key = X25519PrivateKey.from_private_bytes(secret)
        self.public = key.public_key().public_bytes_raw()
        self._unused: X25519PrivateKey | None = key

    def open(self, site: str, public_keys: Mapping[str, bytes], attempt: int) -> "Masks":
        key, self._unused = self._unused, None
        if key is None or public_keys.get(site) != self.public:
            raise LoadmeshError("The plan does not carry this attempt's unused mask key.", code="stale_plan")
        secrets = {}
        for peer, public in public_keys.items():
            if peer != site:
                try:
                    shared = key.exchange(X25519PublicKey.from_public_bytes(public))
                except ValueError as error:
                    raise PeerError(peer, "has an invalid mask key") from error
                purpose = b"loadmesh mask %d " % attempt + b"".join(sorted([public, self.public]))
                secrets[peer] = HKDF(SHA256(), 32, salt=None, info=purpose).derive(shared)
        return Masks(site, secrets)


class Masks:
    """One key stream for each other site. Of each pair, one adds the stream and the other subtracts it."""

    def __init__(self, site: str, secrets: Mapping[str, bytes]) -> None:
        # A fixed counter block is safe because each key serves one stream, which only runs forward.
        self._streams = [
            Cipher(algorithms.AES(secret), modes.CTR(bytes(16))).encryptor() for secret in secrets.values()
        ]
        self._signs = np.array([1 if site < peer else 2**32 - 1 for peer in secrets], np.uint32)
        self._ahead: Words = np.empty(0, np.uint32)

    def take(self, length: int) -> Words:
        if len(self._ahead) < length:
            self._ahead = np.concatenate([self._ahead, self._draw(max(length, _WORDS_AHEAD))])
        masks, self._ahead = self._ahead[:length], self._ahead[length:]
        return masks

    def _draw(self, length: int) -> Words:
        zeros = bytes(4 * length)
        streams = np.frombuffer(b"".join([stream.update(zeros) for stream in self._streams]), "<u4")
        return self._signs @ streams.reshape(len(self._signs), length)
