"""EDIFACT's syntax (ISO 9735): segments of elements of components, with separators that a UNA segment may set."""

import re
from collections.abc import Iterator
from functools import lru_cache

_USUAL = ":+.? '"
# What stands in for each separator where it is plain text.
_HIDDEN = "\ue000\ue001\ue002\ue003"
_CHARACTERS_AT_ONCE = 1 << 20

Segment = tuple[str, list[str], str]


def segments(text: str) -> Iterator[Segment]:
    """Each one's tag, the components of its first element (three at least), and the first one of its second.

    Raises ValueError if the last one does not end.
    """
    # Line breaks mean nothing, and some systems wrap at a fixed width. A file may hold several interchanges.
    text = text[text.index("UN") :].replace("\r", "").replace("\n", "").rstrip("\x1a\0 \t")
    for interchange in filter(None, re.split(r"(?=UNA\W{6}UN[BH])", text)):
        is_advised = interchange.startswith("UNA")
        yield from _segments(interchange[9 * is_advised :], interchange[3:9] if is_advised else _USUAL)


def _segments(body: str, advice: str) -> Iterator[Segment]:
    component, element, _, release, _, end = tuple(advice)
    marks = release + component + element + end
    for mark, hidden in zip(marks, _HIDDEN * (release != " "), strict=False):
        body = body.replace(release + mark, hidden)
    shown = str.maketrans(_HIDDEN, marks, release.strip())

    # The same times and values come again and again.
    @lru_cache(maxsize=1 << 16)
    def parsed(segment: str) -> Segment:
        tag, first, second, *_ = *segment.lstrip().split(element), "", ""
        components = [part.translate(shown) for part in first.split(component)]
        return tag.partition(component)[0], [*components, "", ""], second.partition(component)[0].translate(shown)

    start = 0
    while (stop := body.find(end, start + _CHARACTERS_AT_ONCE)) >= 0 or (stop := body.rfind(end, start)) >= 0:
        yield from map(parsed, body[start:stop].split(end))
        start = stop + 1
    if body[start:].strip():
        raise ValueError("a segment has no end")
