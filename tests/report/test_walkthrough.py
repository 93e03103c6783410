import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

from tests.data import ROOT
from tests.report.made import saved_tables
from tests.services import environment, rows
from tests.synthetic import write_site


def test_the_walkthroughs_commands_lead_from_a_csv_to_a_tariff_decision(tmp_path):
    for seed, name in enumerate(("readings", "next-month", "north", "south")):
        table = pyarrow.parquet.read_table(write_site(tmp_path, "site", seed=seed))
        pyarrow.csv.write_csv(table, tmp_path / f"{name}.csv")
    meters = sorted(set(table["meter_id"].to_pylist()))
    (tmp_path / "contracts.csv").write_text("meter_id,tariff\n" + "".join(f"{meter},flat\n" for meter in meters))
    text = (ROOT / "docs" / "walkthrough.md").read_text("utf-8")
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    (tmp_path / "tariffs.toml").write_text(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    done = subprocess.run(
        ["sh", "-ec", "".join(blocks)], cwd=tmp_path, env=environment(PATH=path), capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    labels = rows(tmp_path / "segments" / "sites" / "readings" / "labels.csv")
    assert len(labels) == len(rows(tmp_path / "next-labels.csv")) == len(meters)
    assert {"segment_name", "distance", "margin"} <= set(labels[0])
    assert "Segments by tariff" in saved_tables((tmp_path / "segments" / "report.html").read_text("utf-8"))
    assert {"Prices", "The cheapest tariff, by segment", "Peak price: the largest rises in per cent"} <= set(
        saved_tables((tmp_path / "bills" / "report.html").read_text("utf-8"))
    )
    assert len(rows(tmp_path / "targets.csv")) == len(meters)
    shared = (tmp_path / "shared" / "report.html").read_text("utf-8")
    assert len(saved_tables(shared)["Who took part"]) == 3
    assert "synthetic-site" not in shared + str(saved_tables(shared))
    assert "synthetic-site" in (tmp_path / "shared" / "sites" / "north" / "report.html").read_text("utf-8")
