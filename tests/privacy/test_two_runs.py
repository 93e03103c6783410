import numpy as np

from loadmesh.features.definition import FeatureSettings
from loadmesh.features.vectors import vectors
from loadmesh.federation.customers import Customers
from loadmesh.wire.service.noise_keys import NoiseKeys
from loadmesh.wire.v1 import control_pb2 as pb
from tests.in_memory import Federation
from tests.synthetic import hourly_load, profiles

SITES = [hourly_load(200, seed)[0] for seed in range(3)]


def likeness(home, **options):
    """Between a home's shape and the difference of two published models, of which one has the home."""
    models = [
        Federation(map(profiles, [first, *SITES[1:]]), noise=2 * home + number).fit(k=3, **options)
        for number, first in enumerate((SITES[0], np.delete(SITES[0], home, axis=0)))
    ]
    difference = models[0].basis.mean - models[1].basis.mean
    everyone = vectors(profiles(np.concatenate(SITES)).whole, FeatureSettings())
    shape = everyone[home] - everyone.mean(axis=0)
    return np.corrcoef(difference[:48], shape[:48])[0, 1]


def test_two_runs_that_differ_by_one_home_show_nothing_of_it():
    assert likeness(0, epsilon="off") > 0.99
    found = [likeness(home) for home in range(20)]
    # Two unrelated curves of 48 values correlate by ±0.15.
    assert abs(np.mean(found)) < 0.1 and np.abs(found).max() < 0.5


def test_in_a_simulation_any_change_at_any_site_gives_every_site_fresh_noise():
    keys = NoiseKeys(None, b"secret")

    def key(other=SITES[1], prior=None, links=(), keys=keys, **attempt):
        marks = [keys.mark(Customers(profiles(load), FeatureSettings(), prior=prior)) for load in (SITES[0], other)]
        members = [pb.Plan.Member(site=site, rows_mark=mark) for site, mark in zip("ab", marks, strict=True)]
        return keys.key("a", pb.Attempt(**attempt), pb.Plan(members=members, links=links))

    changed = [key(SITES[1][1:]), key(prior=np.zeros(200)), key(keys=NoiseKeys(None, b"another"))]
    changed += [key(model="{}"), key(settings="{}"), key(stage="update"), key(epsilon=1)]
    assert len({key(), *changed}) == 8 and key() == key(links=[pb.Plan.Link(a=0, b=1)], id=7)
