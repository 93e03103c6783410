"""Errors, split by who has to act.

A message may quote data, so it stays where it was raised. Only `code` may leave a site.
"""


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
