"""Results as data frames. pandas is optional, and slow to import."""

from collections.abc import Mapping
from typing import Any


def frame(columns: Mapping[str, Any]) -> Any:
    try:
        import pandas
    except ModuleNotFoundError:
        raise ModuleNotFoundError("Results as frames need pandas: pip install pandas") from None
    return pandas.DataFrame(columns)
