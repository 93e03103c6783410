"""Errors, split by who has to act.

A message may quote data, so it stays where it was raised. Only `code` may leave a site. A message names
an option through `option`, so that each caller reads it as that caller would write it.
"""

from collections.abc import Callable

# From an option's name in Python and, perhaps, a value for it, to the caller's own words.
Spelling = Callable[[str, object], str]


def as_keyword(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"{name}={value!r}"


_spelling: Spelling = as_keyword


def option(name: str, value: object = None) -> str:
    """`option("unit", "wh")` is `unit='wh'` in Python, and `--unit wh` on the command line."""
    return _spelling(name, value)


def spell_options(spelling: Spelling) -> None:
    """For the whole process, which has one kind of caller."""
    global _spelling
    _spelling = spelling


class LoadmeshError(Exception):
    """A failure that is not the input's fault. Commands exit with 1."""

    code = "failed"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code


class InputError(LoadmeshError, ValueError):
    """Bad data or settings. The message names the place, the cause and the fix. Commands exit with 2."""

    code = "bad_input"


class PeerError(LoadmeshError):
    """A neighbour broke the protocol or went quiet."""

    code = "bad_message"

    def __init__(self, peer: str, problem: str, *, code: str | None = None) -> None:
        super().__init__(f"{peer} {problem}", code=code)
        self.peer = peer
