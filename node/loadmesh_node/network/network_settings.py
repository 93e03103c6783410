"""Where a node listens, and how it dials out."""

from loadmesh.wire.addresses import Address, HostOrAddress
from loadmesh.wire.service.service_settings import ServiceSettings


class NetworkSettings(ServiceSettings):
    listen: Address = "0.0.0.0:7402"
    advertise: HostOrAddress | None = None
    coordinator: HostOrAddress | None = None
    enrol: HostOrAddress | None = None
    monitor: Address | None = None
