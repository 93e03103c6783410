"""A site's customers one by one, in pictures: a map, the decision graph and a spot check."""

from itertools import chain, zip_longest

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Floats, Ints
from loadmesh.features.profiles import make_profiles
from loadmesh.readings.load import Load
from loadmesh.report.page import curves
from loadmesh.report.page.blocks import Block, Chart, Note, Section
from loadmesh.report.page.wording import members, percent
from loadmesh.solvers.peaks.counting import find_peaks

_SAMPLE = 1500
_FEWEST_FOR_PEAKS = 10
_SPOT_CHECKS = 10


def close_up_section(labels: Labels, load: Load | None) -> Section:
    rng = np.random.default_rng(labels.model.settings.seed)
    count, noun = len(labels.segments), members(labels.model)
    rows = rng.choice(count, min(count, _SAMPLE), replace=False)
    blocks: list[Block] = [_map(labels, rows)]
    if len(rows) >= _FEWEST_FOR_PEAKS:
        blocks.append(_decision_graph(labels, rows, rng))
    if load and labels.days is None:
        blocks += _spot_check(labels, load, rows)
    lead = f"Each dot is one of {f'{len(rows):,} {noun} drawn at random' if len(rows) < count else f'the {noun} here'}."
    return Section("close-up", "Close-up", "A closer look, one by one", lead, blocks, folded=True)


def _dots(points: Floats, segments: Ints) -> list[dict[str, object]]:
    points = points.astype(np.float64).round(3)
    return [{"segment": i, "points": points[segments == i].tolist()} for i in np.unique(segments).tolist()]


def _map(labels: Labels, rows: Ints) -> Chart:
    features, segments = labels.features[rows], labels.segments[rows]
    mean = features.mean(axis=0)
    variances, directions = np.linalg.eigh((features - mean).T @ (features - mean))
    plane = np.zeros((features.shape[1], 2))
    plane[:, : len(variances)] = directions[:, :-3:-1]
    centres = ((labels.model.centres - mean) @ plane).round(3).tolist()
    kept = variances[-2:].sum() / variances.sum() if variances.sum() > 0 else 1
    spec = {
        "type": "scatter",
        "series": _dots((features - mean) @ plane, segments),
        "labels": [{"x": centres[i][0], "y": centres[i][1], "text": str(i)} for i in np.unique(segments).tolist()],
        "x": "First principal direction",
        "y": "Second",
    }
    caption = (
        f"Near dots are alike, and numbers mark the centres. This flat view keeps {percent(kept)} of the variation."
    )
    return Chart(f"Map of {members(labels.model)}", caption, spec, size="tall")


def _decision_graph(labels: Labels, rows: Ints, rng: np.random.Generator) -> Chart:
    peaks = find_peaks(labels.features[rows], rng)
    points = np.column_stack([peaks.density, peaks.distance])
    spec = {
        "type": "scatter",
        "series": _dots(points, labels.segments[rows[peaks.sampled]]),
        "labels": [],
        "x": "Density",
        "y": "Distance to a denser dot",
    }
    found = f"{peaks.count} such peaks stand out" if peaks.count else "no set of peaks stands out"
    caption = f"A natural type shows as a dot high up, away from the left edge. Among these dots, {found}."
    return Chart("Density-peak decision graph", caption, spec, size="tall")


def _spot_check(labels: Labels, load: Load, shuffled: Ints) -> list[Block]:
    model = labels.model
    by_segment = [shuffled[labels.segments[shuffled] == i][:_SPOT_CHECKS].tolist() for i in range(model.k)]
    in_turn = [row for row in chain(*zip_longest(*by_segment)) if row is not None]
    rows = sorted(in_turn[:_SPOT_CHECKS], key=lambda row: labels.segments[row])
    weeks = make_profiles(load.hourly[np.array(rows)], load.first_day, model.calendar).whole.week
    text = (
        "Drawn at random from each segment in turn: the customer's real curve as a thin line, over its segment's band."
    )
    if model.adapter:
        text += " This site's features were adapted, so its real curves may sit apart from the shared ones."
    blocks: list[Block] = [Note(f"Spot check of {len(rows)} customers", text)]
    for row, week in zip(rows, weeks, strict=True):
        i = int(labels.segments[row])
        band = curves.banded(model.segments[i], i) | {"name": f"{i} {model.segments[i].name}"}
        spec = curves.days([curves.line("This customer", week, None), band], title="")
        blocks.append(Chart(f"Meter {labels.meter_ids[row]}", "", spec, size="short"))
    return blocks
