"""Settings of the two services: flags first, then LOADMESH_* variables, then a TOML file."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError
from pydantic_settings import TomlConfigSettingsSource as TomlSource

from loadmesh.errors import InputError
from loadmesh.stored import explain


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LOADMESH_", env_nested_delimiter="__", env_ignore_empty=True)

    config: Path | None = None
    log_format: Literal["auto", "text", "json"] = "auto"

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        file = (env_settings() | init_settings()).get("config")
        if file and not Path(file).is_file():
            raise InputError(f"{file}: no such settings file.")
        try:
            return init_settings, env_settings, TomlSource(settings_cls, file)
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{file}: not valid TOML in UTF-8 ({error}).") from None

    @classmethod
    def gather(cls, **flags: Any) -> Self:
        """A flag that is None was not given."""
        return cls._checked(cls, flags)

    @classmethod
    def exactly(cls, **values: Any) -> Self:
        """These values and the defaults, whatever the environment says."""

        def from_values(**given: Any) -> Any:
            BaseModel.__init__(settings := cls.__new__(cls), **given)
            return settings

        return cls._checked(from_values, values)

    @classmethod
    def _checked(cls, build: Callable[..., Self], values: dict[str, Any]) -> Self:
        try:
            return build(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"Bad settings. {explain(error)}") from None
        except SettingsError as error:
            raise InputError(
                f"Bad settings. A LOADMESH_ variable for a list or table must be JSON ({error})."
            ) from None
