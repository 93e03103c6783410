"""The secret that makes a user's simulations repeatable. Keep it as you keep the readings."""

import contextlib
import secrets

from loadmesh.files import write_text
from loadmesh.wire.operator import default_path


def noise_secret() -> bytes:
    """Where it cannot be kept, every simulation has noise of its own."""
    path, secret = default_path().with_name("simulation-secret"), secrets.token_hex(32)
    with contextlib.suppress(OSError):
        if not (path.exists() and path.stat().st_size):
            write_text(path, secret, private=True)
        return path.read_bytes()
    return secret.encode()
