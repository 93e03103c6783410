"""Files that cannot be read are named for what they are, and small ones cannot exhaust the memory."""

import gzip
import lzma
import pickle
import sys
import zipfile

import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from loadmesh.readings.sources import documents
from tests.readings.samples import assert_holds, energy, long_rows, save, stamps


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b'[{"time": 1}]', "JSON"),
        (b"%PDF-1.7", "a PDF"),
        (b"<?xml version='1.0'?><!DOCTYPE html><html/>", "an HTML page"),
        (b"<Workbook><Worksheet><Table/></Worksheet></Workbook>", "an Excel 2003 XML workbook"),
        (b"<ValidatedMeteredData_12/>", "XML of the kind 'ValidatedMeteredData_12'"),
        (b"ARROW1\0\0", "an Arrow or Feather file"),
        (b"\x89HDF\r\n", "an HDF5"),
        (b"ISA*00*          *00*", "an ANSI X12"),
        (b"ZHV|0000000001|D0036001|", "a British data flow"),
        (pickle.dumps([1]), "a Python pickle"),
        (lzma.compress(b"time,kwh"), "packed with xz"),
        (gzip.compress(b"SQLite format 3\0", mtime=0), "a packed SQLite database"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(tmp_path, data, kind):
    (tmp_path / "a.dat").write_bytes(data)
    with pytest.raises(InputError, match=rf"a\.dat is {kind}"):
        read(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
@pytest.mark.parametrize("cell", ["XFD1048576", "CZ1048576"])
def test_a_stray_cell_is_refused_and_a_stray_format_is_harmless(tmp_path, cell):
    book, children = openpyxl.Workbook(), psutil.Process().children()
    for row in [("time", "kWh"), *zip(stamps(144), energy()[0], strict=True)]:
        book.active.append(row)
    book.active[cell].number_format = "0.0"
    book.save(tmp_path / "a.xlsx")
    book.active[cell] = 1
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match=r"b\.xlsx.*stray cell"):
        read(tmp_path)
    assert_holds(read(tmp_path / "a.xlsx"), energy())
    assert psutil.Process().children() == children


@pytest.mark.parametrize("start", [b"PAR1", b"<feed>", b"UNB+", b"PK\x03\x04"])
def test_what_inflates_too_far_is_refused_unless_it_is_streamed(tmp_path, monkeypatch, start):
    monkeypatch.setattr(documents, "_LEAST_UNPACKED_BYTES", 1 << 20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(start + bytes(1 << 21)))
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.dat", start + bytes(1 << 21))
    for name in ("a.gz", "b.zip"):
        with pytest.raises(InputError, match="inflates to over 1 MB"):
            read(tmp_path / name)
    text = save(tmp_path / "c.csv", ["meter,time,kwh", *long_rows(energy()), "\n" * (1 << 21)]).read_bytes()
    (tmp_path / "c.gz").write_bytes(gzip.compress(text))
    assert_holds(read(tmp_path / "c.gz"), energy())


def test_a_parquet_value_of_enormous_size_is_refused(tmp_path):
    table = pa.table({"id": ["x" * (65 << 20)], "time": stamps(1), "kwh": [1.0]})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd", write_statistics=False)
    with pytest.raises(InputError, match="'id' inflates to 65 MB"):
        read(tmp_path)


def test_a_table_of_enormous_width_is_refused(tmp_path):
    with pytest.raises(InputError, match="over 200,000 columns"):
        read(save(tmp_path / "a.csv", ["1," * 300_000] * 3))
