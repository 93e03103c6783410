"""An HTTP proxy that opens tunnels with CONNECT."""

import base64
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit

from loadmesh.errors import InputError
from loadmesh.wire import addresses


@dataclass(frozen=True)
class Proxy:
    address: str
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def at(cls, url: str) -> "Proxy":
        """No error quotes the URL, which may hold a password."""
        try:
            parts = urlsplit(url)
            address = addresses.check_address(addresses.join(parts.hostname or "", parts.port or 80))
            if parts.scheme != "http" or parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError
        except ValueError:
            raise InputError(
                "write http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with /?#[]% in a password percent-encoded"
            ) from None
        if parts.username is None:
            return cls(address, {})
        login = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
        return cls(address, {"Proxy-Authorization": f"Basic {login}"})
