"""Settings of the two services: flags first, then LOADMESH_* variables, then a TOML file."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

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
        try:
            saved = tomllib.loads(Path(file).read_text("utf-8-sig")) if file else {}
        except OSError as error:
            raise InputError(f"{file}: cannot read this settings file ({error.strerror}).") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{file}: not valid TOML in UTF-8 ({error}).") from None
        return init_settings, env_settings, InitSettingsSource(settings_cls, saved)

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
