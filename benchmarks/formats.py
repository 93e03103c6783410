"""One site's generated half-hours, written in each format that loadmesh reads."""

import gzip
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.scale import CLOCK
from loadmesh_cli.simulation.synthetic import FIRST_DAY, City, generate_load, write_readings

DAYS = 14
TIMES = [datetime.combine(FIRST_DAY, datetime.min.time()) + timedelta(minutes=30 * n) for n in range(48 * DAYS + 1)]


def nem12(ids, kwh):
    yield "100,NEM12,202401010000,A,B\n"
    for meter, days in zip(ids, kwh, strict=True):
        yield f"200,{meter},E1,1,E1,N1,S,kWh,30,\n"
        for start, day in zip(TIMES[::48], days.tolist(), strict=False):
            yield f"300,{start:%Y%m%d},{','.join(map(str, day))},A,,,,\n"


def mscons(ids, kwh):
    stamps = [f"{time:%Y%m%d%H%M}?+00:303'" for time in TIMES]
    yield "UNA:+.? 'UNB+UNOC:3+1:500+2:500+240124:0600+R1++TL'"
    for meter, days in zip(ids, kwh, strict=True):
        yield f"UNH+1+MSCONS:D:04B:UN:2.4c'UNS+D'NAD+DP'LOC+172+{meter}'LIN+1'PIA+5+1-1?:1.29.0:SRW'"
        for n, value in enumerate(days.ravel().tolist()):
            yield f"QTY+220:{value}'DTM+163:{stamps[n]}DTM+164:{stamps[n + 1]}"
        yield "UNT+9+1'"
    yield "UNZ+1+R1'"


def green_button(ids, kwh):
    def entry(link, content, *related):
        links = "".join(f'<link rel="related" href="/{href}"/>' for href in related)
        return f'<entry><link rel="self" href="/{link}"/>{links}<content>{content}</content></entry>\n'

    yield '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">'
    yield entry("ReadingType/1", "<e:ReadingType><e:uom>72</e:uom></e:ReadingType>")
    first = int((TIMES[0] - datetime(1970, 1, 1)).total_seconds())
    for point, days in zip((f"UsagePoint/{meter}" for meter in ids), kwh, strict=True):
        readings = "".join(
            f"<e:IntervalReading><e:timePeriod><e:duration>1800</e:duration><e:start>{first + 1800 * n}</e:start>"
            f"</e:timePeriod><e:value>{1000 * value:.0f}</e:value></e:IntervalReading>"
            for n, value in enumerate(days.ravel().tolist())
        )
        blocks = f"{point}/MeterReading/1/IntervalBlock"
        yield entry(point, "<e:UsagePoint/>")
        yield entry(f"{point}/MeterReading/1", "<e:MeterReading/>", blocks, "ReadingType/1")
        yield entry(f"{blocks}/1", f"<e:IntervalBlock>{readings}</e:IntervalBlock>")
    yield "</feed>"


def write_formats(folder, meters):
    """Each format's name, and the arguments that read it."""
    kw, _ = generate_load(City(meters), DAYS, np.random.default_rng(meters))
    ids, kwh = write_readings(folder / "a.parquet", "m", kw), (kw.astype(float) / 2).round(3)
    table = pa.parquet.read_table(folder / "a.parquet")
    table = table.set_column(1, "timestamp", table["timestamp"].cast(pa.timestamp("s")).cast(pa.string()))
    pa.csv.write_csv(table, folder / "a.csv")
    (folder / "a.csv.gz").write_bytes(gzip.compress((folder / "a.csv").read_bytes(), 1))
    with closing(sqlite3.connect(folder / "a.sqlite")) as database, database:
        database.execute("CREATE TABLE readings (meter_id TEXT, timestamp TEXT, kwh REAL)")
        database.executemany("INSERT INTO readings VALUES (?, ?, ?)", zip(*table.to_pydict().values(), strict=True))
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    sheet.append(["meter_id", "date", *CLOCK])
    (folder / "each").mkdir()
    for number, (meter, days) in enumerate(zip(ids, kwh, strict=True)):
        pa.csv.write_csv(table.slice(number * days.size, days.size).drop(["meter_id"]), folder / f"each/{meter}.csv")
        for start, day in zip(TIMES[::48], days.tolist(), strict=False):
            sheet.append([meter, start.date(), *day])
    book.save(folder / "a.xlsx")
    texts = {"NEM12": ("nem.csv", nem12), "MSCONS": ("a.edi", mscons), "Green Button": ("a.xml", green_button)}
    for name, lines in texts.values():
        with (folder / name).open("w") as file:
            file.writelines(lines(ids, kwh))
    files = {"CSV": "a.csv", "gzip": "a.csv.gz", "a CSV a meter": "each", "Parquet": "a.parquet", "xlsx": "a.xlsx"}
    files |= {kind: name for kind, (name, _) in texts.items()}
    database = [f"sqlite:///{folder / 'a.sqlite'}", "--table", "readings"]
    return {kind: [folder / name] for kind, name in files.items()} | {"SQLite": database}
