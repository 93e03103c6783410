"""Curves made of bumps, by hand and at random."""

import numpy as np

HOURS = np.arange(24)


def day(base, *bumps):
    """Each bump is (hour, width, height)."""
    return base + sum((h * np.exp(-0.5 * (((HOURS - at + 12) % 24 - 12) / w) ** 2) for at, w, h in bumps), 0.0 * HOURS)


def week(working, weekend=None):
    curve = np.concatenate([working, working if weekend is None else weekend])
    return curve / (np.abs(curve).reshape(2, 24).mean(axis=1) @ (5 / 7, 2 / 7))


def drawn(count, seed):
    """Homes, shops and generators, with days off that are the same, quieter, busier or of another shape."""
    rng = np.random.default_rng(seed)

    def one():
        bumps = [(rng.uniform(0, 24), rng.uniform(0.7, 5), rng.lognormal(-0.3, 1)) for _ in range(rng.integers(4))]
        sun = [(rng.choice([12.5, 12.5, 2]), 2.5, -rng.lognormal(-0.3, 0.8))] * (rng.random() < 0.2)
        return day(rng.uniform(0.05, 1), *bumps, *sun)

    days = (one() for _ in range(count))
    return [week(each, one() if rng.random() < 0.2 else each * rng.lognormal(0, 0.35)) for each in days]
