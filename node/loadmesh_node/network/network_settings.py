"""Where a node listens, and how it dials out."""

from typing import Literal

from pydantic import SecretStr

from loadmesh.wire.addresses import Address, HostOrAddress
from loadmesh.wire.service.service_settings import ServiceSettings


class NetworkSettings(ServiceSettings):
    listen: Literal["none"] | Address = "0.0.0.0:7402"
    advertise: HostOrAddress | None = None
    coordinator: HostOrAddress | None = None
    enrol: HostOrAddress | None = None
    proxy: SecretStr | None = None
    monitor: Address | None = None
