"""Files as people save them, and files that are wrong."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadmesh.errors import InputError
from loadmesh.readings.formats import text_table
from loadmesh.readings.formats.numbers import NumberReader
from loadmesh.readings.formats.text_table import TextTable
from loadmesh.readings.reader import NoTimeColumn, read
from tests.readings.samples import assert_holds, energy, findings, long_rows, save, save_long

KWH = energy(3)
LINES = ["meter_id,timestamp,kwh", *long_rows(KWH)]
TEXT = "\n".join(LINES) + "\n"


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no final line break": TEXT.strip().encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16 with tabs": TEXT.replace(",", "\t").encode("utf-16"),
    "decimal comma": semicolons(TEXT).encode(),
    "quoted decimal comma": "\n".join('"' + '","'.join(semicolons(line).split(";")) + '"' for line in LINES).encode(),
    "sep line": f"sep=;\n{semicolons(TEXT)}".encode(),
    "titles": f"Load report\nFrom,2024-01-15\nTo,2024-01-18\n\n{TEXT}".encode(),
    "empty rows": TEXT.replace("\nM1", "\n\n,,\n  \nM1").encode(),
    "padded": TEXT.replace(",", " ,  ").encode(),
    "capitals": TEXT.upper().encode(),
    "trailing delimiter": TEXT.replace("\n", ",\n").encode(),
    "joined files": "\n".join([*LINES[:100], *LINES[:1], *LINES[100:]]).encode(),
    "excel text ids": "\n".join([LINES[0], *(f'="{line[:2]}"{line[2:]}' for line in LINES[1:])]).encode(),
    "notes with breaks": "\n".join([f"{LINES[0]},note", *(f'{line},"a ""b""\nc"' for line in LINES[1:])]).encode(),
    "stray quotes": "\n".join([f"{LINES[0]},note", *(f'{line},5" pipe' for line in LINES[1:])]).encode(),
    "exponents": "\n".join([LINES[0], *long_rows(KWH, form="{id},{s},{v:.3E}")]).encode(),
    "units in cells": "\n".join(["meter,time,value", *long_rows(KWH, form="{id},{s},{wh} Wh")]).encode(),
    "gzip": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("block_bytes", [256, 1 << 21])
@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, monkeypatch, name, block_bytes):
    monkeypatch.setattr(text_table, "BLOCK_BYTES", block_bytes)
    (path := tmp_path / "site.csv").write_bytes(SAVED[name])
    load = read(path)
    assert_holds(load, KWH)
    assert load.meter_ids == ["M0", "M1", "M2"]
    assert "bad_rows" not in findings(load)


def all_cells(text, width):
    table = TextTable("t", lambda: io.BytesIO(text.encode()), "utf-8", ",")
    blocks = [make() for make in table.blocks(0, width, range(width))]
    return [row for block in blocks for row in zip(*(block.cells(n).all_texts() for n in range(width)), strict=True)]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(*[st.text('ab é"\n', max_size=40) | st.text('a,"', max_size=5)] * 3), min_size=1, max_size=8))
def test_cells_are_those_of_pythons_csv_module(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    assert all_cells(text.getvalue(), 3) == [tuple(cell.strip() for cell in row) for row in rows]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.floats(-1e12, 1e12), st.sampled_from(["{}", "{:.3f}", "{:e}", "{:+.20f}", "{:.0f}"]))
def test_numbers_are_those_of_float(value, form):
    text = form.format(value)
    table = TextTable("t", lambda: io.BytesIO(text.encode()), "utf-8", ",")
    block = next(table.blocks(0, 1, [0]))()
    assert block.numbers([0], NumberReader("").read)[0, 0] == pytest.approx(float(text), rel=1e-14, abs=0)


def test_another_encoding_is_asked_for_and_then_read(tmp_path):
    path = save(tmp_path / "a.csv", ["电表编号,时间,用电量", *LINES[1:]], "gbk")
    with pytest.raises(InputError, match="encoding='gbk'"):
        read(path)
    assert_holds(read(path, encoding="gbk"), KWH)


def test_ids_keep_their_leading_zeros(tmp_path):
    path = save(
        tmp_path / "a.csv", [line.replace("M0", "7").replace("M1", "07").replace("M2", "007") for line in LINES]
    )
    assert read(path).meter_ids == ["007", "07", "7"]


@pytest.mark.parametrize("blank", ["", "Null", "NA", "n/a", "NaN", "-", "#N/A", "-9999"])
def test_a_blank_is_a_gap_and_not_a_zero(tmp_path, blank):
    lines = [*LINES[:5], f"M0,2024-01-15 02:00:00,{blank}", f"M0,2024-01-15 02:30:00,{blank}", *LINES[7:]]
    load = read(save(tmp_path / "a.csv", lines))
    assert np.argwhere(np.isnan(load.hourly)).tolist() == [[0, 0, 2]]
    assert "bad_rows" not in findings(load)


@pytest.mark.parametrize(("thousands", "decimal"), [(",", "."), (".", ","), (" ", ","), ("'", ".")])
def test_one_value_anywhere_settles_what_groups_thousands(tmp_path, thousands, decimal):
    wh = np.round(energy(1, 30) * 4000)
    wh[0, -1] = 1234.5
    spelled = str.maketrans({",": thousands, ".": decimal})
    rows = [
        f"{row};{f'{value:,g}'.translate(spelled)}"
        for row, value in zip(long_rows(wh, form="{id};{s}"), wh[0], strict=True)
    ]
    assert_holds(read(save(tmp_path / "a.csv", ["meter;time;Wh", *rows])), wh / 1000)


def test_a_mark_that_may_group_thousands_is_asked_about(tmp_path):
    path = save(tmp_path / "a.csv", ["meter;time;Wh", *long_rows(KWH * 4, form="{id};{s};{wh:,}")])
    with pytest.raises(InputError, match="decimal="):
        read(path)
    assert_holds(read(path, decimal="point"), KWH * 4)


@pytest.mark.parametrize("block_bytes", [256, 1 << 21])
def test_a_few_bad_rows_are_counted_and_located(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(text_table, "BLOCK_BYTES", block_bytes)
    lines = ["Title", "", *LINES, "Total,,215.3"]
    lines[50], lines[200], lines[300], lines[301] = (
        "M0,2024-01-15 23:30:00,oops",
        "M1,soon,1",
        ",2024-01-15 00:00,1",
        "M2,2024-01-15,0,5",
    )
    load = read(save(tmp_path / "a.csv", lines))
    bad = findings(load)["bad_rows"]
    assert (bad.count, load.inspection.meters, load.excluded) == (5, 3, {})
    for place in (
        "line 51: 'oops' in 'kwh'",
        "line 201: 'soon'",
        "line 301: no meter id",
        "line 302: more cells",
        "line 436",
    ):
        assert place in bad.message


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "is empty"),
        (LINES[:1], "no rows of data"),
        ([line.rpartition(",")[0] for line in LINES], "no column of energy"),
        ([LINES[0], *long_rows(KWH, form="{id},{s},high")], "'kwh' has no numbers"),
        ([LINES[0], *long_rows(KWH, form="{id},{s},")], "no numbers"),
        (["meter,time,value,other", *long_rows(KWH, form="{id},{s},€{v},0")], "'value' has no numbers"),
        ([LINES[0], *long_rows(KWH, form="{id},week 3 {s:%a %H},{v}")], "'timestamp' has times such as"),
        ([*LINES, *["M1,never,1", "M2,never,1"] * 15], r"too many rows cannot be read \(30\).*line 434"),
        ([LINES[0], *(line.replace(".", ",") for line in LINES[1:])], "more cells than the header"),
        (["timestamp,kwh", *long_rows(KWH, form="{s},{v}")], "'meter': 'NAME'"),
        (["meter,time,kitchen kWh,garage kWh", *long_rows(KWH, form="{id},{s},{v},1")], "'value': 'NAME'"),
        (['{"readings": []}'], "is JSON"),
        (["<html><body>Log in</body></html>"], "is an HTML page"),
    ],
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(tmp_path, lines, cause):
    with pytest.raises(InputError, match=rf"site\.csv.*{cause}"):
        read(save(tmp_path / "site.csv", lines))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.parquet", "a.xlsx"])
def test_a_download_that_was_cut_short_is_refused(tmp_path, name):
    start = {"a.csv.gz": SAVED["gzip"][:-500], "a.parquet": b"PAR1" + bytes(99)}.get(name, b"PK\x03\x04" + bytes(99))
    (tmp_path / name).write_bytes(start)
    with pytest.raises(InputError, match="damaged or cut short"):
        read(tmp_path / name)


def test_a_table_with_no_times_can_be_told_from_other_faults(tmp_path):
    with pytest.raises(NoTimeColumn):
        read(save(tmp_path / "a.csv", ["customer,spend,capacity", "a,10.5,3", "b,20.1,6"]))


def test_columns_can_be_named(tmp_path):
    path = save(tmp_path / "a.csv", ["p,q,who,r,s", *long_rows(KWH, form="{v},{v},{id},{e},0.01")])
    assert_holds(read(path, columns={"meter": "WHO", "end": "r", "value": "p+q", "export": "5"}), 2 * KWH - 0.01)
    with pytest.raises(InputError, match=r"no column 'z'.*'p', 'q'"):
        read(path, columns={"value": "z"})


def test_in_a_folder_or_an_archive_a_file_with_no_id_is_one_meter(tmp_path):
    for name, kwh in zip(("007.csv", "008.CSV", "009.txt"), KWH, strict=True):
        save(tmp_path / "site" / name, ["time,kwh", *long_rows([kwh], form="{s},{v}")])
    for name in ("README.txt", ".007.csv", "~$007.xlsx", "picture.png", "contact.txt"):
        save(tmp_path / "site" / name, ["Ask the metering team", "about these files"])
    with zipfile.ZipFile(tmp_path / "site.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (tmp_path / "site").iterdir():
            archive.write(path, f"export/{path.name}")
    for data in (tmp_path / "site", tmp_path / "site.zip", f"{tmp_path}/site/*"):
        load = read(data)
        assert load.meter_ids == ["007", "008", "009"]
        assert_holds(load, KWH)
        assert "contact.txt" in findings(load)["skipped_tables"].message


def test_files_of_one_name_in_several_folders_are_several_meters(tmp_path):
    for folder, kwh in zip(("a", "b", "meter_id=c"), KWH, strict=True):
        save(tmp_path / folder / "2024.csv", ["time,kwh", *long_rows([kwh], form="{s},{v}")])
    assert read(tmp_path).meter_ids == ["a/2024", "b/2024", "c"]


def test_a_broken_file_of_readings_in_a_folder_is_not_skipped(tmp_path):
    save_long(tmp_path / "a.csv", KWH)
    save(tmp_path / "b.csv", ["meter_id,kwh", *long_rows(KWH, form="{id},{v}")])
    with pytest.raises(InputError, match=r"b\.csv has no column with the date"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("type,block", "solar,B1"),
        ("tariff", "Solar saver"),
        ("interval,year", "30,2024"),
        ("Státusz,unit", "W,3B"),
        ("has_solar,pv_kwp,solar", "1,5.5,1"),
        ("annual_kwh,cost", "3500,0.2"),
        ("note", "a; b | c"),
        ("register_id", "R{id}"),
    ],
)
def test_columns_about_the_customer_are_not_taken_for_load(tmp_path, names, cells):
    rows = long_rows(KWH, form="{id},{s},{v}," + cells)
    assert_holds(read(save(tmp_path / "a.csv", [f"meter,time,value,{names}", *rows])), KWH)
