"""The library's options as they are written on the command line."""

from collections.abc import Mapping

_FLAG_OF = {"start": "from", "end": "to", "columns": "column", "channels": "channel", "features": "feature"}
FIELD_OF = {flag: field for field, flag in _FLAG_OF.items()}


def _words(name: str, value: object) -> tuple[str, str]:
    if isinstance(value, Mapping):
        value = " ".join(f"{key}={entry}" for key, entry in value.items())
    return _FLAG_OF.get(name, name).replace("_", "-"), "" if value is None else str(value)


def as_flag(name: str, value: object) -> str:
    flag, text = _words(name, value)
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag} {text}".strip()


def as_site_flag(site: str, name: str, value: object) -> str:
    """In `simulate` one command speaks for many sites, so what a site has to set names the site."""
    flag, text = _words(name, str(value).lower() if isinstance(value, bool) else value)
    if name == "confirm":
        return f"--confirm {site}={text}"
    if name in ("k", "epsilon", "seed"):
        return as_flag(name, value)
    return f"--site {site}:{flag}={text or 'VALUE'}"
