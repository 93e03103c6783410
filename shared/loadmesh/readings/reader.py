"""Reading a site's data."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from loadmesh.errors import InputError
from loadmesh.readings.load import Inspection, Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.sources import files


class NoTimeColumn(InputError):
    """The table has no time column and no times as headers."""


def read(
    data: Any,
    options: ReadOptions | None = None,
    *,
    keep_intervals: bool = False,
    cache: Path | None = None,
    **fields: Any,
) -> Load:
    """Read long-format CSV or Parquet whose columns are meter, interval start and kWh."""
    options = ReadOptions.checked({**(options.model_dump(exclude_unset=True) if options else {}), **fields})
    paths = [p for item in (data if isinstance(data, list) else [data]) for p in files(str(item))]
    text = pa.csv.ConvertOptions(column_types={"meter_id": pa.string()})
    try:
        table = (
            pa.concat_tables(
                pa.parquet.ParquetFile(p).read()
                if p.suffix == ".parquet"
                else pa.csv.read_csv(p, convert_options=text)
                for p in paths
            )
            .select(["meter_id", "timestamp", "kwh"])
            .drop_null()
            .combine_chunks()
        )
    except (pa.ArrowException, KeyError) as error:
        raise InputError(f"{data}: {error}") from error
    coded = table[0].chunk(0).dictionary_encode()
    names, rank = np.unique(coded.dictionary.to_pylist(), return_inverse=True)
    meter = rank[np.from_dlpack(coded.indices)]
    minute = np.from_dlpack(table[1].chunk(0).cast(pa.timestamp("s")).cast(pa.int64())) // 60
    kwh = np.from_dlpack(table[2].chunk(0).cast(pa.float32()))
    step = int(np.gcd(np.gcd.reduce(minute), 60))
    first = int(minute.min()) // 1440
    grid = np.full((len(names), (int(minute.max()) // 1440 - first + 1) * 1440 // step), np.nan, np.float32)
    grid[meter, (minute - first * 1440) // step] = kwh * (60 / step)
    grid = grid.reshape(len(names), -1, 24, 60 // step)
    with np.errstate(invalid="ignore"):
        hourly = (np.nansum(grid, 3) / np.isfinite(grid).sum(3)).astype(np.float32)
    usable = np.isfinite(hourly).any(1).all(1) & (np.nansum(abs(hourly), (1, 2)) > 0)
    epoch = datetime(1970, 1, 1)
    inspection = Inspection(
        meters=len(names),
        usable_meters=int(usable.sum()),
        readings=len(kwh),
        interval_minutes=step,
        first=epoch + timedelta(minutes=int(minute.min())),
        last=epoch + timedelta(minutes=int(minute.max())),
        total_kwh=float(kwh[kwh > 0].sum(dtype=float)),
        export_kwh=-float(kwh[kwh < 0].sum(dtype=float)),
        source_bytes=sum(p.stat().st_size for p in paths),
        findings=[],
    )
    return Load(
        names[usable].tolist(),
        (epoch + timedelta(first)).date(),
        hourly[usable],
        dict.fromkeys(names[~usable].tolist(), "no load, or too little coverage"),
        inspection,
        grid[usable].reshape(int(usable.sum()), grid.shape[1], 1440 // step) if keep_intervals else None,
    )
