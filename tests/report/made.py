"""A small federation's results, and a way to read a report's tables back."""

import base64
import csv
import io
import json
import re
from datetime import datetime, timedelta
from functools import cache
from html import unescape

from loadmesh.analysis.labels import label_load
from loadmesh.model.run_summary import Join, RunSummary
from loadmesh.readings.load import Inspection, Load
from loadmesh.report.own.attributes import attributes_section
from loadmesh.report.site import site_report
from loadmesh_cli.simulation.synthetic import FIRST_DAY
from tests.in_memory import Federation
from tests.synthetic import hourly_load, profiles

MARKUP = "<img src=x onerror=alert(1)>"
SITES = ["north", "south", MARKUP]
ALONE = RunSummary(k=2, k_source="given", seconds=1, sites=["plant"])
SUMMARY = RunSummary(
    k=5,
    k_source="density_peaks",
    global_sums=20,
    bytes_sent=250_000,
    seconds=1.5,
    sites=SITES,
    links=[("north", "south"), ("south", MARKUP)],
    missing={"east": "lost"},
    joins=[
        Join(site=MARKUP, joined=True, mmd_before=0.61, mmd_after=0.3, centres_moved=[0.01] * 5),
        Join(site="far", joined=False, mmd_before=1.2, stopped_by="distance"),
    ],
)


@cache
def shared_model():
    model = Federation(profiles(hourly_load(seed=seed)[0]) for seed in range(3)).fit(k=5, epsilon="off")
    return model.model_copy(update={"version": 2, "sites": SITES, "transferred": [MARKUP]})


def load_of(hourly, ids=None, excluded=None):
    first = datetime.combine(FIRST_DAY, datetime.min.time())
    inspection = Inspection(
        meters=len(hourly),
        usable_meters=len(hourly),
        readings=hourly.size,
        interval_minutes=60,
        first=first,
        last=first + timedelta(hours=hourly[0].size - 1),
        total_kwh=0,
        export_kwh=0,
        source_bytes=0,
        findings=[],
    )
    return Load(ids or [f"meter-{i}" for i in range(len(hourly))], FIRST_DAY, hourly, excluded or {}, inspection)


def report_of(load, labels=None, attributes=None):
    labels = labels or label_load(shared_model(), load)
    return site_report("north", labels, load, SUMMARY, attributes_section(labels, attributes))


def saved_tables(report):
    """Each table's CSV as rows, by its title."""
    found = re.findall(r'aria-label="Save ([^"]*) as CSV"[^>]*base64,([^"]*)"', report)
    return {
        unescape(title): list(csv.DictReader(io.StringIO(base64.b64decode(data).decode("utf-8-sig"))))
        for title, data in found
    }


def words(report):
    body = report[report.index("<body") : report.index("<script")]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def charts(report):
    """Each chart's spec, by its title."""
    found = re.findall(r'class="plot" role="img" aria-label="([^"]*)"[^>]* data-chart="([^"]*)"', report)
    return {unescape(title): json.loads(unescape(spec)) for title, spec in found}


def figures(report):
    """Each row of headline figures, as its values by their labels."""
    rows = (re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", row) for row in report.split('<dl class="figures">')[1:])
    return [{unescape(label): unescape(value) for label, value in row} for row in rows]
