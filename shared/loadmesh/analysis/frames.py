"""Results as data frames. pandas is optional, and slow to import."""

from collections.abc import Mapping, Sequence
from typing import Any


def frame(columns: Mapping[str, Any], notes: Sequence[str] = ()) -> Any:
    """What was assumed is in `attrs["notes"]`."""
    try:
        import pandas
    except ModuleNotFoundError:
        raise ModuleNotFoundError("Results as frames need pandas: pip install pandas") from None
    result = pandas.DataFrame(columns)
    result.attrs["notes"] = list(notes)
    return result
