"""Each figure of a site's report, worked out again from the readings and the labels, the plain way."""

import re
import warnings
from datetime import datetime, time, timedelta

import numpy as np
import pytest
from scipy.stats import skew
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from tests.report.made import charts, figures, saved_tables, words

SCALES = {"k": 1, "M": 1e3, "G": 1e6}


def close(found, expected, within=1e-4):
    found = [np.nan if value == "" else float(value) for value in np.ravel(found)]
    np.testing.assert_allclose(found, np.ravel(expected).astype(float), rtol=1e-4, atol=within)


def reads(text, expected):
    """The first number in the text is the expected one, to the last digit that it shows."""
    whole, places, unit = re.search(r"([-+]?[\d,]+)(?:\.(\d+))?(%| [kMG](?=W))?", text).groups("")
    scale = 0.01 if unit == "%" else SCALES.get(unit.strip(), 1)
    step = 10.0 ** -len(places) * scale * (2 if text[0] in "<>" else 1)
    assert float(f"{whole.replace(',', '')}.{places}0") * scale == pytest.approx(expected, abs=0.502 * step), text


def weeks_of(load):
    off = np.array([(load.first_day + timedelta(day)).weekday() >= 5 for day in range(load.hourly.shape[1])])

    def usual(hourly):
        with warnings.catch_warnings(action="ignore"):
            days = np.stack([np.nanmean(hourly[:, kind], axis=1, dtype=float) for kind in (~off, off)], axis=1)
        return np.where(np.isnan(days), days[:, ::-1], days)

    level = usual(np.abs(load.hourly)).mean(axis=2) @ (5 / 7, 2 / 7)
    return (usual(load.hourly).reshape(-1, 48) / level[:, None]).clip(-12, 12)


class Audit:
    """Each check takes what it covers out of `tables`, `charts` and `figures`, so that what is left is unchecked."""

    def __init__(self, report, labels):
        self.tables, self.charts, self.figures = saved_tables(report), charts(report), figures(report)
        self.said, self.labels, self.model = words(report), labels, labels.model
        self.rows = [np.flatnonzero(labels.segments == i) for i in range(labels.model.k)]
        self.counts = np.array(list(map(len, self.rows)))
        self.names = [segment.name for segment in labels.model.segments]

    def unchecked(self):
        return [*self.tables, *self.charts, *(label for group in self.figures for label in group)]

    def table(self, title):
        rows = self.tables.pop(title, [])
        return {name: [row[name] for row in rows] for name in rows[0]} if rows else {}

    def figure(self, group, label, expected):
        value = self.figures[group].pop(label)
        assert value == expected if isinstance(expected, str) else reads(value, expected) is None

    def quoted(self, pattern, *expected):
        for text, value in zip(re.search(pattern, self.said).groups(), expected, strict=True):
            reads(text, value)

    def by_segment(self, values, how=np.mean):
        return np.array(
            [how(values[rows], axis=0) if len(rows) or how is np.sum else np.nan * values[0] for rows in self.rows]
        )

    def sizes(self, noun):
        here = " here" * bool(self.model.version)
        self.glance, shares = self.table("The segments at a glance"), self.counts / self.counts.sum()
        close([self.glance[noun.capitalize()], self.glance["Share" + here]], [self.counts, shares])
        self.figure(0, noun + here, self.counts.sum())
        self.figure(0, "segments", self.model.k)
        for i in np.flatnonzero(self.counts):
            self.figure(i + 1, f"of {noun}{here} ({self.counts[i]:,})", shares[i])

    def curves(self, curves, kw, peak_label):
        """`kw` has each member's hours in a row."""
        means, spreads = self.by_segment(curves), self.by_segment(curves, np.std)
        overview = self.charts.pop("When each segment uses power" + " here" * bool(self.model.version))["series"]
        close([one["values"] for one in overview], 100 * means[self.counts > 0], 0.06)
        flows = np.array(
            [
                [24 * np.nanmean((sign * kw[rows]).clip(min=0)) if len(rows) else np.nan for rows in self.rows]
                for sign in (1, -1)
            ]
        )
        if "Export, kWh a day" in self.glance:
            close([self.glance["Import, kWh a day"], self.glance["Export, kWh a day"]], flows)
        close(self.glance.get("kWh a day") or self.glance["Net kWh a day"], flows[0] - flows[1])
        for i, (imported, exported) in enumerate(flows.T):
            if not self.counts[i]:
                self.charts.pop(f"{self.names[i]}: load by hour, in the federation")
                self.figures[i + 1].clear()
                continue
            own, *theirs = self.charts.pop(f"{self.names[i]}: load by hour")["series"]
            close([own["values"], own["high"]], [100 * means[i], 100 * (means[i] + spreads[i])], 0.06)
            close(
                [one["values"] for one in theirs],
                [100 * self.model.segments[i].curve.clip(min=0)] * bool(self.model.version),
                0.06,
            )
            if exported > 0.01 * imported:
                for name, kwh in {"imported": imported, "exported": exported, "net": imported - exported}.items():
                    self.figure(i + 1, f"{name} a day (mean)", kwh)
            else:
                self.figure(i + 1, "a day (mean)", imported - exported)
            if peak := self.glance["Peak time"][i]:
                assert peak == f"{means[i, :24].argmax():02d}:00"
                self.figure(i + 1, f"{peak_label}, at {means[i, :24].max():.0%}", peak)
            if "use on a day off" in self.figures[i + 1]:
                self.figure(i + 1, "use on a day off", means[i, 24:].sum() / means[i, :24].sum() - 1)
        for title in [title for title in self.charts if title.startswith("With K = ")]:
            # Another K divides the same members, so its curves come to the same mean.
            series = self.charts.pop(title)["series"]
            shares = [int(re.search(r"(\d+)%\)$", one["name"])[1]) for one in series]
            if not self.model.version:
                close(np.average([one["values"] for one in series], 0, shares), 100 * curves.mean(axis=0), 5)

    def energy(self, load):
        kw = np.nan_to_num(load.hourly.reshape(len(load.hourly), -1)).astype(float)
        hour, ids = int(kw.sum(axis=0).argmax()), np.array(load.meter_ids)
        imported, exported = (self.by_segment((sign * kw).clip(min=0).sum(axis=1), np.sum) for sign in (1, -1))
        peak, table = self.by_segment(kw[:, hour], np.sum), self.table("Energy and peak by segment")
        close([table["kW at the peak"], table["Share of the peak"]], [peak, peak / peak.sum()])
        if (exported > 0.01 * imported).any():
            close([table["Import, kWh"], table["Export, kWh"]], [imported, exported])
            close([table["Net, kWh"], table["Share of import"]], [imported - exported, imported / imported.sum()], 0.02)
        else:
            close([table["kWh"], table["Share of energy"]], [imported - exported, (imported - exported) / kw.sum()])
        totals = {"imported": imported.sum(), "exported": exported.sum(), "net": kw.sum()}
        for label, kwh in (totals if exported.sum() > 0.01 * imported.sum() else {"in the period": kw.sum()}).items():
            self.figure(0, label, kwh)
        at = datetime.combine(load.first_day, time()) + timedelta(hours=hour)
        self.figure(0, f"peak, {at.day} {at:%b %Y at %H:%M}", peak.sum())
        day = self.by_segment(kw[:, hour - at.hour :][:, :24], np.sum)
        close([one["values"] for one in self.charts.pop("The day of the peak")["series"]], day[self.counts > 0], 0.06)
        top = peak.argmax()
        pattern = re.escape(f"“{self.names[top]}” adds most:") + r" (\S+) of it, with (\S+)"
        self.quoted(pattern, peak[top] / peak.sum(), self.counts[top] / len(ids))
        lists = {
            "The largest customers of the peak's segment": self.rows[top],
            "Largest loads at the peak": slice(None),
        }
        for title, rows in lists.items():
            table = self.table(title)
            assert set(table["Meter"]) <= set(ids[rows])
            close(table["kW"], kw[[load.meter_ids.index(meter) for meter in table["Meter"]], hour])
            close(table["kW"][:20], np.sort(kw[rows, hour])[::-1][:20])
        vacant = self.table("Likely vacancies")
        for meter, lately in zip(vacant.get("Meter", ()), vacant.get("kWh a day, lately", ()), strict=True):
            close(lately, 24 * np.nanmean(load.hourly[load.meter_ids.index(meter), -7:]), 0.15)

    def indices(self, load, weeks):
        day, hours = (5 * weeks[:, :24] + 2 * weeks[:, 24:]) / 7, load.hourly.reshape(len(weeks), -1).astype(float)
        size, table = np.abs(day), self.table("Load indices")
        expected = {
            "Evening, 17–22 h": day[:, 17:22].mean(axis=1),
            "Daytime, 8–17 h": day[:, 8:17].mean(axis=1),
            "Night, 23–6 h": np.roll(day, 1, axis=1)[:, :7].mean(axis=1),
            "Load factor": size.mean(axis=1) / size.max(axis=1),
            "Peak to valley": np.ptp(day, axis=1) / size.max(axis=1),
            "Skewness": np.arcsinh([skew(row[~np.isnan(row)]) for row in hours]),
            "Dispersion": np.log1p(np.nanstd(hours, axis=1) / np.nanmean(np.abs(hours), axis=1)),
        }
        for name, values in expected.items():
            close(table[name], self.by_segment(values), 0.01)

    def crossed(self, title, name, groups):
        table, groups = self.table(title), np.array(groups)
        assert set(table[name]) == {*groups, "All"}
        for row, group in enumerate(table[name]):
            own = self.labels.segments[(groups == group) | (group == "All")]
            cells = [column[row] for column in list(table.values())[1:]]
            close(cells, [len(own), *np.bincount(own, minlength=self.model.k) / len(own)])

    def geometry(self, noun):
        labels = self.labels
        distances = np.linalg.norm(labels.features[:, None] - self.model.centres, axis=2)
        far, keys = self.table("Those that fit no segment"), list(zip(*labels.keys().values(), strict=True))
        for *key, name, distance in zip(*far.values(), strict=True):
            row = keys.index(tuple(key))
            assert name == self.names[labels.segments[row]]
            close(distance, distances[row, labels.segments[row]])
        for title in (f"Map of {noun}", "Density-peak decision graph"):
            assert sum(len(one["points"]) for one in self.charts.pop(title)["series"]) == min(len(keys), 1500)
        kept = int(re.search(r"keeps >?(\d+)% of the variation", self.said)[1]) / 100
        assert kept == pytest.approx(PCA(2).fit(labels.features).explained_variance_ratio_.sum(), abs=0.04)
        return distances

    def evidence(self, distances, halves=None):
        """Of a model that was made from these very members."""
        nearest, second = np.sort(distances, axis=1).T[:2]
        margins = 1 - nearest / second
        close(self.charts.pop("Separation")["series"][0]["values"], np.histogram(margins, 10, (0, 1))[0], 1)
        self.quoted(r"(\S+) of the \S+ lie near a border", (margins < 0.2).mean())
        features, sweep = self.labels.features.astype(float), self.charts.pop("The sweep over K")
        means, radii = self.by_segment(features), np.sqrt(self.by_segment(features, np.var).sum(axis=1))
        others = [np.delete(np.arange(len(means)), i) for i in range(len(means))]
        worst = [max((radii[i] + radii[j]) / np.linalg.norm(means[i] - means[j], axis=1)) for i, j in enumerate(others)]
        (marked,) = sweep["marked"]
        close(sweep["series"][0]["values"][marked], np.mean(worst), 0.001)
        assert sweep["labels"][marked] == [str(self.model.k), f"{self.counts.max() / len(features):.0%}"]
        if halves:
            first, then = halves
            table = self.table("Do the segments repeat?")
            stay = table.get("Same in the second half") or [table[f"Then {n}"][i] for i, n in enumerate(self.names)]
            close(stay, [(then[first == i] == i).mean() for i in range(self.model.k)], 0.04)
            same, index = re.search(r"(\d+)% stay. The adjusted Rand index is (\d\.\d+)", self.said).groups()
            close([int(same) / 100, index], [(first == then).mean(), adjusted_rand_score(first, then)], 0.015)

    def reading(self, load):
        last = load.first_day + timedelta(load.hourly.shape[1] - 1)
        assert f"from {load.first_day.day} {load.first_day:%b %Y} to {last.day} {last:%b %Y}" in self.said
        self.figure(-1, "meters read", len(load.meter_ids) + len(load.excluded))
        self.figure(-1, "meters set aside", len(load.excluded))
        self.figure(-1, "readings", load.inspection.readings)
        self.figure(-1, "interval", load.inspection.interval_minutes)
        assert set(self.table("Findings").get("Finding", ())) == {
            finding.message for finding in load.inspection.findings
        }
        assert len(self.table("Set aside").get("Id", ())) == len(load.excluded) + len(self.labels.excluded_days)

    def customers(self, load):
        weeks = weeks_of(load)
        self.sizes("customers")
        self.curves(weeks, load.hourly.reshape(len(weeks), -1), "working-day peak")
        self.energy(load)
        self.reading(load)
        for title in [title for title in self.charts if title.startswith("Meter ")]:
            close(self.charts.pop(title)["series"][0]["values"], 100 * weeks[load.meter_ids.index(title[6:])], 0.06)
        return weeks
