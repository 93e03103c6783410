"""HOST:PORT, with IPv6 hosts in brackets."""

import ipaddress
import re
from typing import Annotated

from pydantic import AfterValidator

from loadmesh.errors import InputError

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9_][A-Za-z0-9_.-]{0,252}))(?::([0-9]{1,5}))?")


def split(address: str) -> tuple[str, int | None]:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match[3] or 0) > 65535:
        raise InputError(f"{address[:80]!r} is not an address. Write HOST:PORT, such as dc1.example.org:7400.")
    return match[1] or match[2], int(match[3]) if match[3] else None


def join(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def check_address(address: str) -> str:
    if split(address)[1] is None:
        raise InputError(f"{address!r} has no port. Write HOST:PORT.")
    return address


def check_host(address: str) -> str:
    split(address)
    return address


def advertised(listen: str, bound_port: int, given: str | None) -> str:
    """Where others dial. What is not given comes from the listening address, and so may be a wildcard."""
    host, port = split(given) if given else (split(listen)[0], None)
    return join(host, port or bound_port)


def completed(address: str, host: str) -> str:
    """`address`, with `host` in place of a wildcard."""
    own, port = split(address)
    return join(host, port or 0) if is_wildcard(own) else address


def is_wildcard(host: str) -> bool:
    return host in ("0.0.0.0", "::")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


Address = Annotated[str, AfterValidator(check_address)]
AddressOrNone = Annotated[str, AfterValidator(lambda given: given if given == "none" else check_address(given))]
HostOrAddress = Annotated[str, AfterValidator(check_host)]
