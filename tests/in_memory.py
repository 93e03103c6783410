"""The in-process federation, with shorthands and a check that all sites agree."""

from dataclasses import replace

from loadmesh.analysis.in_process import InProcessFederation
from loadmesh.features.profiles import make_profiles
from loadmesh.federation.contribution import to_features
from loadmesh.federation.reference import publish_reference
from loadmesh.federation.snapshot import take_snapshot
from loadmesh.model.fit_settings import FitSettings
from loadmesh.solvers.kmeans.assignment import nearest


def profiles_of(load):
    return make_profiles(load.hourly, load.first_day)


def features_of(model, profiles, adapter=None):
    return to_features(profiles.whole, model.settings.features, model.basis, adapter)


def labels_of(model, profiles, adapter=None):
    return nearest(features_of(model, profiles, adapter), model.centres)


class Federation(InProcessFederation):
    @classmethod
    def of(cls, profiles, floor=5):
        return cls(take_snapshot(site, floor) for site in profiles)

    def fit(self, previous=None, solvers=None, confirmed=(), **options):
        return self._agreed(self.models(FitSettings(**options), previous, solvers, confirmed))

    def reference(self, model):
        return self.each(model.settings, lambda _, run: publish_reference(run.site, model, run.totals))[0]

    def join(self, model, reference=None, adapter=None):
        """The last site is the newcomer, if there is a reference."""

        def work(index, run):
            is_new = index == len(self.snapshots) - 1
            return replace(run, adapter=adapter).join(model, reference) if is_new else run.join(model)

        return self._agreed(self.each(model.settings, work))

    @staticmethod
    def _agreed(models):
        assert len({model.model_dump_json() for model in models}) == 1
        return models[0]
