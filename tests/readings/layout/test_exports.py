"""Whole exports: the real ones, and the shapes that others have, filled with known readings."""

# The rows of the tables below are lines of files, and read best unbroken.
# ruff: noqa: E501

import json
import re
from datetime import timedelta

import numpy as np
import pytest

from loadmesh.readings.reader import read
from tests.data import DATA, real
from tests.readings.samples import MONDAY, assert_holds, energy, findings, save, stamps

EXPECTED = DATA / "layouts" / "expected.json"
NEEDED_OPTIONS = {"swiss_meter_per_column.txt": {"unit": "kw"}}


@pytest.mark.parametrize("name", json.loads(EXPECTED.read_text()) if EXPECTED.exists() else ["expected.json"])
def test_a_real_export_gives_its_true_readings(name):
    path = real(f"layouts/{name}")[0]
    seen = read(path, **NEEDED_OPTIONS.get(name, {})).inspection.model_dump(mode="json")
    for key, value in json.loads(EXPECTED.read_text())[name].items():
        if key not in ("notes", "source", "licence"):
            assert seen[key] == (pytest.approx(value, abs=1e-3) if "kwh" in key else value), key


def test_a_real_export_with_no_unit_says_what_was_assumed():
    load = read(real("layouts/swiss_meter_per_column.txt")[0])
    assert "unit=" in findings(load)["unit_assumed"].message


# A header, and a row with start s, end e, period n, import v (or kw, w, wh), export x and registers r, rx.
ONE_READING_A_ROW = [
    ("Consumption (kWh), Estimated Cost Inc. Tax (p), Start, End", "{v}, {w}, {s:%FT%T}+00:00, {e:%FT%T}+00:00"),
    ("MPRN,Meter Serial Number,Read Value,Read Type,Read Date and End Time",
     "1001,00032,{kw},Active Import Interval (kW),{e:%d-%m-%Y %H:%M}\n1001,00032,{xkw},Active Export Interval (kW),{e:%d-%m-%Y %H:%M}"),
    ("Name,A PERSON\nAddress,\"1 ROAD, TOWN\"\nAccount Number,123\nService,Service 1\n\nTYPE,DATE,START TIME,END TIME,USAGE,UNITS,COST,NOTES",
     "Electric usage,{s:%F},{s:%H:%M},{last:%H:%M},{v},kWh,${other},"),
    ("TYPE,DATE,START TIME,END TIME,IMPORT (kWh),EXPORT (kWh),NOTES", "Electric usage,{s:%F},{s:%H:%M},{last:%H:%M},{v},{x},"),
    ("ESIID,USAGE_DATE,REVISION_DATE,USAGE_START_TIME,USAGE_END_TIME,USAGE_KWH,ESTIMATED_ACTUAL,CONSUMPTION_SURPLUSGENERATION",
     "'1044,{s:%m/%d/%Y},{s:%m/%d/%Y} 07:12:44,{s:%H:%M},{e:%H:%M},{v},A,Consumption\n'1044,{s:%m/%d/%Y},{s:%m/%d/%Y} 07:12:44,{s:%H:%M},{e:%H:%M},{x},A,Surplus Generation"),
    ("cups;fecha;hora;consumo_kWh;metodoObtencion;energiaVertida_kWh;energiaGenerada_kWh;energiaAutoconsumida_kWh", "ES01;{s:%Y/%m/%d};{e24};{v};Real;{x};{kw};{xkw}"),
    ("CUPS;Fecha;Hora;AE_kWh;AS_KWh;AE_AUTOCONS_kWh;REAL/ESTIMADO", "ES01;{s:%d/%m/%Y};{n};{v};{x};{xkw};R"),
    ("CUSTOMER_ID,READING_DATETIME,CALENDAR_KEY,EVENT_KEY,GENERAL_SUPPLY_KWH,CONTROLLED_LOAD_KWH,GROSS_GENERATION_KWH", "1006,{s},{i},0,{less},0.02,{x}"),
    ("Datum;Zeit von;Zeit bis;AT0010000000001 - Verbrauch [kWh];;", "{s:%d.%m.%Y};{s:%T};{e:%T};{v};;"),
    ("Messzeitpunkt;Gemessener Verbrauch (kWh);Ersatzwert;", "{e:%d.%m.%Y %H:%M};{v};;"),
    ("Zählpunkt;Zeitstempel;OBIS;Wert;Einheit", "DE01;{s:%d.%m.%y %H:%M};1-1:1.29.0;{v};kWh\nDE01;{s:%d.%m.%y %H:%M};1-1:2.29.0;{x};kWh\nDE01;{s:%d.%m.%y %H:%M};1-1:5.29.0;{kw};kvarh"),
    ("Datum;Uhrzeit;Wirkleistung Bezug (kW);Blindleistung (kvar)", "{s:%d.%m.%Y};{s:%H:%M} - {e:%H:%M};{kw};{other}"),
    ("Fra;Til;KWH 60 Forbruk;Kvalitet", "{s:%d.%m.%Y %H:%M};{e:%d.%m.%Y %H:%M};{v};Målt"),
    ("MålepunktsID;Fra_dato;Til_dato;Mængde;Måleenhed;Kvalitet;Type", "5713;{s:%d-%m-%Y %T};{e:%d-%m-%Y %T};{v};KWH;Målt;Forbrug"),
    ("Mittauspisteen tunnus;Tuotteen tyyppi;Resoluutio;Yksikkötyyppi;Lukeman tyyppi;Alkuaika;Määrä;Laatu", "6430;8716867000030;PT30M;kWh;BN01;{s:%FT%T}Z;{v};OK"),
    ("Data; Strefa; Wartość kWh;Rodzaj", "{s:%F} {e24};Całodobowa;{v};pobór\n{s:%F} {e24};Całodobowa;{x};oddanie"),
    ("户号,数据时间,正向有功电量(kWh),反向有功电量(kWh),正向无功电量(kvarh)", "0012,{s:%Y年%m月%d日 %H:%M},{v},{x},{kw}"),
    ("用户编号,日期,时间,有功功率,电压", "0012,{s:%Y/%m/%d},{s:%H:%M},{kw},231.2"),
    ("年月日,時刻,使用電力量(kWh)", "{s:%Y/%m/%d},{s:%H:%M}～{e:%H:%M},{v}"),
    ("Номер счетчика;Дата;Время;Потребление, кВт·ч", "77;{s:%d.%m.%Y};{s:%H:%M};{v}"),
    ("time,Import T1 kWh,Import T2 kWh,Export T1 kWh,Export T2 kWh,L1 max W", "{s:%F %H:%M},{r},812.5,{rx},0.0,{w}"),
    ("Hour Start,Electricity 1 (Low Tariff),Electricity 2 (Normal Tariff),Electricity 1 Returned (Low Tariff),Electricity 2 Returned (Normal Tariff),Gas", "{s:%FT%T}+01:00,{less},0.02,{x},0,{kw}"),
    ("LCLid,stdorToU,DateTime,KWH/hh (per half hour) ,Acorn,Acorn_grouped", "MAC1,Std,{s}.0000000, {v} ,ACORN-A,Affluent"),
    ("MPAN,Settlement Date,Settlement Period,AI kWh,Actual/Estimate", "1200023305967,{s:%d-%b-%y},{n},{v},A"),
    ("Identifiant PRM;Type de donnees;Date de debut;Date de fin;Grandeur physique;Grandeur metier;Etape metier;Unite;Pas en minutes\n0123;Courbe de charge;15/01/2024;18/01/2024;Energie active;Consommation;Comptage Brut;W;\nHorodate;Valeur", "{e:%FT%T}+01:00;{w}"),
    ("Van (datum);Van (tijdstip);Tot (datum);Tot (tijdstip);EAN-code;Meter;Metertype;Register;Volume;Eenheid;Validatiestatus",
     '{s:%d-%m-%Y;%T};{e:%d-%m-%Y;%T};="5414";1SAG1;Digitale meter;Afname Dag;{v};kWh;Gevalideerd\n{s:%d-%m-%Y;%T};{e:%d-%m-%Y;%T};="5414";1SAG1;Digitale meter;Injectie Dag;{x};kWh;Gevalideerd'),
    ("EAN_ID;Datum;Datum_Startuur;Volume_Afname_kWh;Volume_Injectie_kWh;Warmtepomp_Indicator;PV-Installatie_Indicator;Contract_Categorie", "1;{s:%F};{s:%FT%T}.000Z;{v};{x};0;1;Residentieel"),
    ("Account Holder,Account Number,Interval Start Date/Time,Net Consumption (kWh),Demand (kW),Power Factor (%)", "A PERSON,'0001,{s:%F %H:%M},{v},N/A,N/A"),
    ("Date;Time;Global_active_power;Global_reactive_power;Voltage;Global_intensity;Sub_metering_1;Sub_metering_2", "{s:%d/%m/%Y;%T};{kw};{other};234.8;18.4;{wh};1.0"),
    ("date,Usage_kWh,Lagging_Current_Reactive.Power_kVarh,CO2(tCO2),NSM,WeekStatus,Load_Type", "{s:%d/%m/%Y} {e:%H:%M},{v},{other},0,{w},Weekday,Light_Load"),
    ("meter,start,kWh", "7,{serial},{v}"),
    ("datetime,id,value", "{epoch},17,{v}"),
    ("id,meter_id,read_at,kwh,created_at", "{i},17,{s},{v},2024-02-01 03:{i60:02}:00"),
    (",timestamp,kWh,imputed", "{i},{s},{v},0"),
    ("customer,year,month,day,hour,minute,load", "C1,{s.year},{s.month},{s.day},{s.hour},{s.minute},{v}"),
    ("POD;Data;Ora;Energia attiva prelevata (kWh);Energia attiva immessa (kWh);Energia reattiva (kVarh)", "IT001;{s:%Y%m%d};{s:%H%M};{v};{x};{kw}"),
    ("Meter Number,Date,Start Time,Duration,Consumption,Generation,Net", "051,{s:%m/%d/%Y,%I:%M %p},30,{v},{x},{net}"),
    ("Energy consumption time period,Usage (Real energy in kilowatt-hours),Reading quality", "{s} to {e},{v},"),
    ("Meter,Time (UTC),Local time,Energy (Wh)", "7,{utc},{s},{wh}"),
    ("Zähler;Zeit;Zählerstand 1.8.0;Zählerstand 2.8.0", "1ESY1;{s:%d.%m.%Y %H:%M};{r};{rx}"),
    ("site,period_end,total kWh,peak kWh,off-peak kWh", "North 1,{e:%a %d %B %Y %H:%M},{v},{less},0.02"),
    ("meter,time,kWh,kW,register kWh", "7,{s},{v},{kw},{r}"),
    ("meter,time,direction,kwh", "7,{s},Delivered,{v}\n7,{s},Received,-{x}"),
    ("nmi,suffix,t_start,t_end,value,quality", "N1,E1,{s},{e},{less},A\nN1,E2,{s},{e},0.02,A\nN1,B1,{s},{e},{x},A\nN1,Q1,{s},{e},{kw},A"),
    ("Datum;A+ [kW];A- [kW];Ri+ [kvar];Status", "{e:%d.%m.%Y %T};{kw};{xkw};{v};OK"),
    ("meter,time,value\n,,Wh", "7,{s},{wh}"),
    ("Export of meter 7\nUnit: kW\n\ntime,value", "{s},{kw}"),
    ("", "A17,{s},{v}"),
    ("MPAN,Date,Time,AI (kWh),AE (kWh),RI (kVArh)", "1200,{s:%d/%m/%Y,%H:%M},{v},{x},{kw}"),
    ("MPAN,Date,Period,Measurement Quantity,Value", "1200,{s:%F},{n},AE,{x}\n1200,{s:%F},{n},AI,{v}\n1200,{s:%F},{n},RI,{kw}"),
    ("Meter,Interval End,kWh Del,kWh Rec", "7,{e},{v},{x}"),
    ("meter,time,tariff,kWh", "7,{s},AE,{v}"),
    ("meter,time,kWh/h", "7,{s},{kw}"),
    ("meter,time,Phase A kWh,Phase B kWh", "7,{s},{less},0.02"),
    ("meter,time,Peak usage kWh,Off-peak kWh", "7,{s},{less},0.02"),
    ("meter,time,kWh,kWh_exp", "7,{s},{v},{x}"),
    ("meter,time,kWh", "7,{last},{v}"),
    ("meter,date,end time,kWh", "7,{last:%F,%H:%M},{v}"),
    ("meter,time,A+ (kWh),A− (kWh)", "7,{s},{v},{x}"),
    ("meter,time,Import kWh,Export kWh,Heat pump kWh", "7,{s},{v},{x},{less}"),
    ("meter,time,channel,value", "7,{s},import,{v}\n7,{s},℃,{kw}"),
]  # fmt: skip


@pytest.mark.parametrize(("header", "form"), ONE_READING_A_ROW, ids=range(len(ONE_READING_A_ROW)))
def test_an_export_with_one_reading_a_row_is_read_with_no_options(tmp_path, header, form):
    imports, exports = energy()[0], (energy(seed=1)[0] / 4).round(3)
    has_register = "{r}" in form and "{v}" not in form
    rows = []
    for i, s in enumerate(stamps(len(imports) + has_register)):
        v, x, e = imports[i % len(imports)], exports[i % len(imports)], s + timedelta(minutes=30)
        row = form.format(
            s=s, e=e, last=e - timedelta(minutes=1), utc=s - timedelta(hours=1), e24=f"{e:%H:%M}".replace("00:00", "24:00"),
            serial=45306 + i / 48, epoch=1705276800 + 1800 * i, i=i, i60=i % 60, n=i % 48 + 1, v=v, x=x, other=x, less=round(v - 0.02, 3), net=round(v - x, 3),
            kw=2 * v, xkw=2 * x, w=round(2000 * v), wh=round(1000 * v), r=round(123456 + imports[:i].sum(), 3),
            rx=round(exports[:i].sum(), 3),
        )  # fmt: skip
        rows.append(re.sub(r"(?<=;)(\d+)\.(\d+)(?=;|$)", r"\1,\2", row))
    load = read(save(tmp_path / "export.csv", [header, *rows]))
    assert load.inspection.meters == 1
    assert load.inspection.total_kwh == pytest.approx(imports.sum())
    assert_holds(load, (imports - exports * ("{x}" in form or "{xkw}" in form or "{rx}" in form))[None])


def clock(minute, form="{}:{:02}"):
    return form.format(*divmod(minute, 60))


# The step, what goes before and after the values, and the header of the interval that starts at a minute.
ONE_DAY_A_ROW = [
    (30, "Title of the data set,,\nCustomer,Generator Capacity,Postcode,Consumption Category,date,{},Row Quality", "1,3.78,2076,GC,{s.day}/{s:%m/%Y},{},", lambda m: clock((m + 30) % 1440)),
    (30, "MPAN,Site,Date,Total,{}", "1200,High Street,{s:%d/%m/%Y},24.5,{}", lambda m: clock(m + 30, "{:02}:{:02}")),
    (30, "meter,date,{},Total", "7,{s:%F},{},24.5", lambda m: clock(m, "{:02}:{:02}:00")),
    (30, "meter,date,{}", "7,{s:%F},{}", lambda m: f"HH{m // 30 + 1:02}"),
    (30, "ID,日付,{}", "7,{s:%F},{}", lambda m: f"{clock(m)}～{clock(m + 30)}"),
    (30, "ID,Day,{}", "7,{s:%F},{}", lambda m: f"{m // 30 + 1}"),
    (30, "meter,date,{}", "7,{s:%F},{}", lambda m: f"kWh_{m // 30 + 1},Flag_{m // 30 + 1}"),
    (30, "meter,date,{}", "7,{s:%F},{}", lambda m: f"{m / 60:.1f}"),
    (15, "meter,date,{}", "7,{s:%F},{}", lambda m: f"{(m + 15) / 60:g}"),
    (30, "meter,date,{}", "7,{s:%F},{}", lambda m: f"{m / 1440:.6g}"),
    (10, "meter,date,{}", "7,{s:%F},{}", lambda m: clock(m, "{}.{:02}")),
    (30, "ACCOUNT,DATE,{},HR2430_QTY,HR2500_QTY", "7,{s:%F},{},,", lambda m: clock(m + 30, "HR{:02}{:02}_QTY")),
    (15, "CONS_NO,DATA_DATE,{}", "0012,{s:%Y/%m/%d},{}", lambda m: clock(m + 15, "T{:02}{:02}")),
    (15, "CONS_NO,DATA_DATE,{}", "0012,{s:%Y%m%d},{}", lambda m: clock(m, "T{:02}{:02}")),
    (15, "户号,数据日期,{}", "0012,{s:%F} 00:00:00,{}", lambda m: f"P{m // 15 + 1}"),
    (15, "id,date,{}", "7,{s:%F},{}", lambda m: f"W{m // 15 + 1}"),
    (15, "Date,{}", "{s:%F},{}", lambda m: f"{MONDAY + timedelta(minutes=m + 15):%I:%M %p}"),
    (60, "zone_id,year,month,day,{}", "1,{s.year},{s.month},{s.day},{}", lambda m: f"h{m // 60 + 1}"),
    (60, "Account,Date,{}", "7,{s:%m/%d/%Y},{}", lambda m: f"HE{m // 60 + 1:02}"),
    (60, "Reading Date,{},Total On-Peak kwH Usage", "{s:%F},{},4.2", lambda m: f"{(m // 60) % 12 + 1} {'pm' if 11 <= m // 60 < 23 else 'am'} KWH Usage"),
    (60, "Datum,{}", "{s:%d.%m.%Y},{}", lambda m: f"{m // 60:02}-{m // 60 + 1:02}"),
    (60, "电表,日期,{}", "7,{s:%F},{}", lambda m: f"{m // 60}时"),
]  # fmt: skip


@pytest.mark.parametrize(("step", "header", "form", "label"), ONE_DAY_A_ROW, ids=range(len(ONE_DAY_A_ROW)))
def test_an_export_with_one_day_a_row_is_read_with_no_options(tmp_path, step, header, form, label):
    kwh, flag = energy(step=step), ",A" * ("Flag" in label(0))
    rows = [
        form.format(",".join(f"{value}{flag}" for value in day), s=s)
        for s, day in zip(stamps(3, 1440), kwh.reshape(3, -1), strict=True)
    ]
    load = read(save(tmp_path / "export.csv", [header.format(",".join(map(label, range(0, 1440, step)))), *rows]))
    assert_holds(load, kwh, step)


@pytest.mark.parametrize(
    ("header", "ids"),
    [
        (
            "timestamp,Fox_office_Ana,Fox_lodging_Wes,Owl_parking_Bo",
            ["Fox_lodging_Wes", "Fox_office_Ana", "Owl_parking_Bo"],
        ),
        ("Zeit,007,008,1009", ["007", "008", "1009"]),
        ("time,Meter 1 (kWh),Meter 2 (kWh),Meter 3 (kWh)", ["Meter 1", "Meter 2", "Meter 3"]),
        ("time,house_a,house_b,house_c", ["house_a", "house_b", "house_c"]),
        ("time,load_1,load_2,load_3", ["load_1", "load_2", "load_3"]),
        ("time,B1,B2,B3", ["B1", "B2", "B3"]),
        ("time,ES0021V,ES0022W,ES0023AE", ["ES0021V", "ES0022W", "ES0023AE"]),
        ("time,A,B,Total", ["A", "B"]),
        ("time,T1001,T1002,T1003", ["T1001", "T1002", "T1003"]),
        ("time,M1,M2,Temperature", ["M1", "M2"]),
        (",A1,A2,A3\ntime,Consumption,Consumption,Consumption", ["A1", "A2", "A3"]),
    ],
)
def test_an_export_with_one_meter_a_column_is_read_with_no_options(tmp_path, header, ids):
    kwh = energy(3)
    rows = [f"{s},{','.join(map(str, row))}" for s, row in zip(stamps(144), kwh.T, strict=True)]
    load = read(save(tmp_path / "export.csv", [header, *rows]))
    assert load.meter_ids == ids
    assert load.inspection.total_kwh == pytest.approx(kwh[: len(ids)].sum())


def test_stamps_as_headers_and_dates_as_headers_are_read(tmp_path):
    kwh = energy(2)
    by_meter = [
        "id," + ",".join(map(str, stamps(144))),
        *(f"M{n}," + ",".join(map(str, row)) for n, row in enumerate(kwh)),
    ]
    assert_holds(read(save(tmp_path / "a.csv", by_meter)), kwh)
    by_time = ["Time," + ",".join(f"{s:%d/%m/%Y}" for s in stamps(3, 1440))]
    by_time += [
        f"{s:%H:%M}," + ",".join(map(str, row))
        for s, row in zip(stamps(48), np.reshape(kwh[0], (3, 48)).T, strict=True)
    ]
    assert_holds(read(save(tmp_path / "b.csv", by_time)), kwh[:1])


def test_a_meter_may_have_an_import_and_an_export_column_among_other_meters(tmp_path):
    kwh = energy(4)
    rows = [f"{s},{','.join(map(str, row))}" for s, row in zip(stamps(144), kwh.T, strict=True)]
    load = read(save(tmp_path / "a.csv", ["time,H1_import,H1_export,H2_import,H2_export", *rows]))
    assert load.meter_ids == ["H1", "H2"]
    assert_holds(load, kwh[::2] - kwh[1::2])
