"""Names, meanings and advice against the curve and the figures that stand beside them, over many drawn curves."""

import re

import numpy as np
import pytest

from loadmesh.analysis.points.days import day_points
from loadmesh.features.definition import FeatureSettings
from loadmesh.features.names import Pattern, name_segments
from loadmesh.report.shared.segments import segments_section
from tests.features.drawn import day, drawn, week
from tests.report.made import load_of, shared_model


def peaks(first, last):
    return lambda work, off: (work.argmax() - first) % 24 <= (last - first) % 24


def above(start, until):
    return lambda work, off: work[start:until].mean() > work.mean()


def below(start, until):
    return lambda work, off: work[start:until].mean() < np.abs(work).mean()


def every(*claims):
    return lambda work, off: all(claim(work, off) for claim in claims)


def level(work, off):
    return np.ptp(work) < 0.45 * work.mean()


def drops(work, off):
    return off.mean() < 0.85 * work.mean()


# What a reader takes each word to mean, of the working day and the day off that are drawn.
CLAIMS = {
    "Solar export": lambda work, off: min(work[9:17].min(), off[9:17].min()) < 0,
    "Net export": lambda work, off: min(work.min(), off.min()) < 0,
    "Midday dip": lambda work, off: work[10:15].mean() < work[1:5].mean(),
    "Weekend use": lambda work, off: np.abs(off).mean() > 1.5 * work.mean(),
    "Weekday operation": every(level, drops),
    "Round the clock": level,
    "High base load": lambda work, off: work.min() > 0.4 * work.max(),
    "Dusk to dawn": every(above(0, 5), above(21, 24), below(10, 15)),
    "Night heating": peaks(22, 4),
    "Night peak": peaks(22, 4),
    "Daytime business": every(above(9, 16), drops),
    "Daytime use": lambda work, off: work[9:17].min() > work.mean(),
    "Morning peak": peaks(5, 10),
    "Midday peak": peaks(11, 13),
    "Afternoon peak": peaks(14, 16),
    "Morning and evening": lambda work, off: min(work[5:10].max(), work[17:23].max()) > 1.2 * work[11:16].mean(),
    "Day and evening": every(above(9, 16), above(17, 22)),
    "Evening peak": peaks(17, 21),
    "Late evening peak": peaks(22, 23),
    "quiet weekends": drops,
    "busy weekends": lambda work, off: np.abs(off).mean() > 1.1 * work.mean(),
    "sharp": lambda work, off: work.max() > 2,
    "mild": lambda work, off: work.max() < 2,
    "deep": lambda work, off: min(work.min(), off.min()) < -2,
    "shallow": lambda work, off: min(work.min(), off.min()) > -2,
}
for noun, (start, until) in {"nights": (0, 5), "mornings": (6, 9), "middays": (10, 15), "evenings": (17, 22)}.items():
    CLAIMS |= {f"busy {noun}": above(start, until), f"quiet {noun}": below(start, until)}
CLAIMS |= {f"highest at {hour:02d}:00": peaks(hour, hour) for hour in range(24)}


def cards(curves, names=None, kwh=10):
    model = shared_model()
    segments = [
        model.segments[0].model_copy(update={"name": name, "curve": curve, "daily_kwh": kwh})
        for name, curve in zip(names or name_segments(curves), curves, strict=True)
    ]
    blocks = segments_section(model.model_copy(update={"k": len(curves), "segments": segments})).blocks
    return list(zip(segments, blocks, strict=True))


def test_every_word_on_a_card_is_true_of_its_curve():
    seen = set()
    for seed in range(100):
        for segment, card in cards(drawn(30, seed)):
            work, off = segment.curve.reshape(2, 24)
            figures = {label: value for value, label in card.figures}
            for word in segment.name.partition(" (")[0].split(", "):
                seen.add(word)
                assert CLAIMS[word](work, off), (seed, segment.name)
                if word.endswith("weekends") and "use on a day off" in figures:
                    assert figures["use on a day off"][0] == {"busy": "+", "quiet": "-"}[word.split()[0]]
            assert "would be called" not in card.description
            said = " ".join(card.advice)
            for start, until, share in re.findall(r"From (\d+) to (\d+) h, load is (\d+)%", said):
                assert 100 * work[int(start) : int(until)].mean() == pytest.approx(int(share), abs=0.51)
                assert above(int(start), int(until))(work, off)
            for share in re.findall(r"never falls below (\d+)%", said):
                assert int(share) <= 100 * segment.curve.min() < int(share) + 1.01
            if segment.name.startswith("Solar export"):
                assert f"export {figures['exported a day (typical)']}" in said
                assert not re.search("time-of-use|solar on site|off-peak", said)
    assert {word for word in CLAIMS if not word.startswith("highest")} <= seen
    assert set(Pattern) <= set(CLAIMS)


def test_words_follow_the_curve_when_a_name_has_outlived_it():
    night = week(day(0.2, (2, 2, 2)))
    (_, stale), (_, chosen) = cards([night, night], ["Evening peak", "Tariff 7 prospects"])
    assert stale.advice == chosen.advice and "off-peak" in stale.advice[0]
    assert "would be called “Night heating”" in stale.description
    assert "called" not in chosen.description


def test_a_level_curve_at_standby_suggests_vacancy():
    advice = [cards([week(day(1))], kwh=kwh)[0][1].advice[0] for kwh in (0.6, 60)]
    assert ["vacancy" in line for line in advice] == [True, False]


@pytest.mark.parametrize("how", ["relative", "absolute", "ignore"])
def test_every_word_of_a_kind_of_day_is_true_of_its_days(how):
    bands = {"Shut-down days": (0, 0.25), "Reduced days": (0.25, 0.75), "Normal days": (0.75, 1.35)}
    for seed in range(30):
        rng = np.random.default_rng(seed)
        kinds = np.array([curve[:24] for curve in drawn(12, seed)]) * rng.lognormal(0, 0.8, (12, 1))
        labels = np.tile(np.arange(12), 2 + seed % 2 * 2)
        hourly = kinds[labels].reshape(1 + seed % 2, -1, 24).astype(np.float32)
        segments = day_points(load_of(hourly), FeatureSettings(), how).describe(labels, 12)
        assert len({segment.name for segment in segments}) == 12
        for segment, kw in zip(segments, kinds, strict=True):
            for word in re.split(": |, (?!\\d)", segment.name.partition(" (")[0]):
                if about := re.fullmatch("Days of about (.*) kWh", word):
                    assert float(about[1].replace(",", "")) == pytest.approx(kw.sum(), rel=0.05)
                elif word.endswith(" days"):
                    low, high = bands.get(word, (1.35, np.inf))
                    assert low <= segment.curve.mean() < high
                    assert kw.sum() > 0.95 * np.abs(kw).sum()
                else:
                    claim = CLAIMS.get(word) or CLAIMS[word.capitalize()]
                    assert claim(kw / np.abs(kw).mean(), kw / np.abs(kw).mean()), (seed, segment.name)
