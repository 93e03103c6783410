"""The coordinator's settings."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from loadmesh.errors import option
from loadmesh.wire.addresses import Address, AddressOrNone, HostOrAddress
from loadmesh.wire.service.service_settings import ServiceSettings


class CoordinatorSettings(ServiceSettings):
    state: Path = Path("loadmesh-coordinator")
    credentials: Path | None = None
    reset_admin: bool = False

    listen: Address = "0.0.0.0:7400"
    enrol_listen: AddressOrNone = "0.0.0.0:7401"
    api_listen: Address = "127.0.0.1:8400"
    advertise: HostOrAddress | None = None
    enrol_advertise: HostOrAddress | None = None
    api_certificate: Path | None = None
    api_key: Path | None = None
    authority_certificate: Path | None = None
    authority_key: Path | None = None

    certificate_days: float = Field(90, gt=0, le=825)
    attempt_minutes: float = Field(120, gt=0, le=10_000)
    synthetic: bool = False

    @model_validator(mode="after")
    def _key_has_its_certificate(self) -> Self:
        if self.api_key and not self.api_certificate:
            raise ValueError("--api-key goes with --api-certificate")
        if bool(self.authority_key) != bool(self.authority_certificate):
            raise ValueError(f"{option('authority_key')} and {option('authority_certificate')} go together")
        return self
