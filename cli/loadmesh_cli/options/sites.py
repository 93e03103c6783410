"""The sites that DATA arguments stand for."""

from loadmesh.errors import InputError
from loadmesh.limits import MAX_SITES
from loadmesh.readings.sources.paths import fingerprint, redacted, site_name
from loadmesh.wire.site_names import check_site_name


def named_sites(sources: list[str]) -> dict[str, str]:
    if len(sources) > MAX_SITES:
        raise InputError(f"A federation has at most {MAX_SITES} sites. To make files one site, give their folder.")
    named: dict[str, str] = {}
    for source in sources:
        fingerprint(source)  # a missing file is refused before anything starts
        name = check_site_name(site_name(source))
        # Names become folders, and some file systems ignore case.
        if twin := next((other for other in named if other.casefold() == name.casefold()), None):
            raise InputError(
                f"{redacted(named[twin])} and {redacted(source)} would both be the site {name}. "
                "Rename one, or give their folders."
            )
        named[name] = source
    return named
