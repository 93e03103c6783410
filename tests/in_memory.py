"""The in-process federation, with seeded noise, shorthands and a check that all sites agree."""

import numpy as np

from loadmesh.analysis.in_process import InProcessFederation
from loadmesh.features.profiles import make_profiles
from loadmesh.federation.customers import Customers
from loadmesh.federation.part import Part
from loadmesh.federation.stages import STAGES
from loadmesh.model.fit_settings import FitSettings
from loadmesh.privacy.accounting import Terms
from loadmesh.solvers.closeness import closeness


def profiles_of(load):
    return make_profiles(load.hourly, load.first_day)


def features_of(model, profiles, adapter=None):
    return Customers(profiles, model.settings.features, adapter).points(model.basis)


def labels_of(model, profiles, adapter=None):
    return closeness(features_of(model, profiles, adapter), model.centres).labels


class Federation(InProcessFederation):
    def __init__(self, sites, noise=0, members=0):
        super().__init__(list(sites), np.random.default_rng([noise, 1]).bytes, members)

    def fit(self, previous=None, confirmed=(), **options):
        return agreed(self.models(FitSettings(**options), previous, confirmed))

    def stage(self, name, model, own=lambda index: {}):
        """Any later stage. `own(index)` gives a site's further fields of `Customers`."""

        def work(index, door):
            site = Customers(self.sites[index], model.settings.features, **own(index))
            return Part(str(index), site, model.settings, door, model).take(name)

        return agreed(self.each(Terms.of(model.settings.epsilon, STAGES[name].fraction), work))


def agreed(models):
    assert len({model.digest() for model in models}) == 1
    return models[0]
