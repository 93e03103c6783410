"""Where a node listens, and how it dials out."""

from typing import Self

from pydantic import SecretStr, field_validator, model_validator

from loadmesh.errors import option
from loadmesh.wire import addresses
from loadmesh.wire.addresses import Address, AddressOrNone, HostOrAddress
from loadmesh.wire.proxy import Proxy
from loadmesh.wire.service.service_settings import ServiceSettings


class NetworkSettings(ServiceSettings):
    listen: AddressOrNone = "0.0.0.0:7402"
    advertise: HostOrAddress | None = None
    coordinator: HostOrAddress | None = None
    enrol: HostOrAddress | None = None
    proxy: SecretStr | None = None
    monitor: Address | None = None

    @field_validator("proxy")
    @classmethod
    def _is_a_proxy(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            Proxy.at(url.get_secret_value())
        return url

    @model_validator(mode="after")
    def _advertises_only_what_listens(self) -> Self:
        if self.advertise and self.listen == "none":
            raise ValueError(f"with {option('listen', 'none')} there is nothing for {option('advertise')} to name")
        return self

    @property
    def tunnel(self) -> Proxy | None:
        return Proxy.at(self.proxy.get_secret_value()) if self.proxy else None

    @property
    def listens(self) -> bool:
        """Behind a proxy, where a node calls from is not where it is, so only a host that it names can be dialled."""
        if self.listen == "none":
            return False
        return not (self.proxy and addresses.is_wildcard(addresses.split(self.advertise or self.listen)[0]))
