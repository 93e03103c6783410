"""What a site may be called. A name becomes a folder and a certificate's subject."""

from typing import Annotated

from pydantic import AfterValidator, Field

from loadmesh.errors import InputError


def check_site_name(name: str) -> str:
    if not name.isprintable() or name != name.strip() or name[:1] in ("", ".") or {"/", "\\"} & set(name):
        raise InputError(
            f"{name!r} cannot name a site. Use printable text with no slash, no leading dot and no outer spaces."
        )
    if len(name.encode()) > 64:
        raise InputError(f"{name!r} is too long for a site's name; the limit is 64 bytes.")
    return name


SiteName = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(check_site_name)]
