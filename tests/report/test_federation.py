import re
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from loadmesh.model.record import Changes, Evidence, Period, Privacy
from loadmesh.report.federation import federation_report
from loadmesh.report.page.render import ASSETS
from loadmesh.report.shared.trust import adjusted_rand, verdict
from tests.report.made import MARKUP, SUMMARY, saved_tables, shared_model, words


def test_it_gives_each_segments_size_and_energy():
    model = shared_model()
    rows = saved_tables(federation_report(model, SUMMARY))["The segments at a glance"]
    assert [(row["Segment"], int(row["Customers"])) for row in rows] == [(s.name, s.customers) for s in model.segments]
    energies = [float(row["kWh a day"]) for row in rows]
    assert energies == pytest.approx([segment.daily_kwh for segment in model.segments], abs=1e-4)


def test_it_names_who_is_missing_and_why():
    report = federation_report(shared_model(), SUMMARY)
    assert "2 sites left out" in words(report)
    parts = {row["Site"]: row["Part"] for row in saved_tables(report)["Who took part"]}
    assert parts["east"] == "Left out: it stopped answering"
    assert "too unlike" in parts["far"]
    assert (parts["north"], parts[MARKUP]) == ("Founder", "Joined by transfer")


@pytest.mark.parametrize("synthetic", [True, False])
def test_it_says_when_the_data_is_synthetic(synthetic):
    report = federation_report(shared_model(), SUMMARY.model_copy(update={"synthetic": synthetic}))
    assert ("Synthetic data." in words(report)) == synthetic


@pytest.mark.parametrize(
    ("margins", "repeats", "said"),
    [
        ([20, 15, 15, 20, 20, 10, 0, 0, 0, 0], [[9, 1], [1, 9]], "continuum"),
        ([0, 1, 0, 0, 0, 0, 9, 30, 30, 30], [[5, 5], [5, 5]], "many change"),
        ([0, 1, 0, 0, 0, 0, 9, 30, 30, 30], [[9, 1], [1, 9]], "are distinct$"),
    ],
)
def test_the_verdict_follows_the_evidence(margins, repeats, said):
    model = shared_model().model_copy(update={"evidence": Evidence(margins=margins, repeats=repeats)})
    assert re.search(said, verdict(model).title)


def test_with_no_evidence_it_claims_nothing():
    said = words(federation_report(shared_model().model_copy(update={"evidence": Evidence()}), SUMMARY))
    assert "Evening peak" in said
    assert not re.search("distinct|continuum|keep their segment|raw data", said)


def test_the_adjusted_rand_index_is_scikit_learns():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=300)
    for kept in (0, 0.6, 1):
        second = np.where(rng.random(300) < kept, first, rng.integers(4, size=300))
        assert adjusted_rand(contingency_matrix(first, second)) == pytest.approx(adjusted_rand_score(first, second))


def test_the_coordinator_can_write_it_without_heavy_imports():
    code = "import sys, loadmesh.report.federation; print(*{'numba', 'pyarrow', 'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


# Linear RGB as seen without L cones and without M cones (Viénot, Brettel and Mollon, 1999).
SIGHTS = {
    "protanopia": [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    "deuteranopia": [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
}


@pytest.mark.parametrize("sheets", [["theme.css"], ["theme.css", "report.css"]], ids=["light", "dark"])
@pytest.mark.parametrize("sight", SIGHTS)
def test_the_colours_stay_apart_for_colour_blind_readers(sight, sheets):
    style = "".join((ASSETS / sheet).read_text("utf-8") for sheet in sheets)
    codes = dict(re.findall(r"--s(\d): #(\w{6})", style)).values()
    linear = (np.array([list(bytes.fromhex(code)) for code in codes]) / 255) ** 2.2
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    x, y, z = np.cbrt((linear @ np.transpose(SIGHTS[sight])).clip(0, 1) @ to_xyz.T / to_xyz.sum(axis=1)).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert len(lab) == 8
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 15


PRIVATE = {"privacy": Privacy(epsilon=2, delta=1e-6)}
MOVES = [[90, 10, 0, 0, 0], [0, 100, 0, 0, 0], [30, 0, 70, 0, 0], [0, 0, 0, 100, 0], [0, 0, 0, 0, 100]]


def first_screen(**fields):
    report = federation_report(shared_model().model_copy(update=fields), SUMMARY)
    return words(report).partition("The segments, one by one")[0]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (PRIVATE, "Private, at ε = 2 "),
        ({}, "NOT private It was made from exact sums"),
        ({"cohorts": True}, "NOT private It was made from sums over cohorts"),
        ({"version": 0}, "Exact, for this site's own use"),
        ({"period": Period(first="2013-01-01", last="2013-03-31")}, "founders' readings from Jan 2013 to Mar 2013"),
        ({"period": Period(first="2013-01-09", last="2013-01-30")}, "from 9 Jan 2013 to 30 Jan 2013"),
        (
            {"changes": Changes(since=1, moves=MOVES, moved=0.08, drift=0.2)},
            "since model 1 8% of the customers changed .* No refit",
        ),
        (
            {"changes": Changes(since=1, moves=MOVES, moved=0.08, drift=1.2, refit_advised=True)},
            "A refit is due .* drifted",
        ),
        (
            {"changes": Changes(since=1, moves=MOVES, moved=0.08, moved_error=0.04)},
            "afresh since model 1 About 8% .* up to 16%",
        ),
    ],
)
def test_the_first_screen_gives_the_privacy_the_period_and_what_changed(fields, said):
    assert re.search(said, first_screen(**fields))


def test_only_moves_that_stand_clear_of_the_noise_are_listed():
    model = shared_model().model_copy(update={"changes": Changes(since=1, moves=MOVES, moved=0.08, moves_error=6)})
    (move,) = saved_tables(federation_report(model, SUMMARY))["The largest moves"]
    assert list(move.values()) == [model.segments[2].name, model.segments[0].name, "30"]


def test_a_federation_too_small_for_its_noise_is_told_so_and_shown_no_export():
    first, *rest = shared_model().segments
    noisy = first.model_copy(update={"customers_error": 40, "curve_error": 0.1, "curve": first.curve - 0.1})
    said = first_screen(segments=[noisy, *rest], **PRIVATE)
    assert "blurs segment 0" in said and "export" not in said.lower()
