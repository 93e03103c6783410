"""How a model version came about, from the runs behind it."""

from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh_coordinator.records import Run
from loadmesh_coordinator.store import LAST, Store


def stamped(model: Model, run: Run, last: Model | None) -> Model:
    """The run's model as the next version, naming whoever is not in it."""
    version = last.version + 1 if last else 1
    joined = last if run.kind == "join" else None
    absent = (dict.fromkeys(joined.sites, "removed") | joined.missing if joined else {}) | run.missing
    missing = {site: code for site, code in sorted(absent.items()) if site not in model.sites}
    fit_version = joined.fit_version if joined else version
    return model.model_copy(update={"version": version, "fit_version": fit_version, "missing": missing})


def summarise(store: Store, model: Model) -> RunSummary:
    """The fit and every join since, refused ones too, up to the next version."""
    runs_of = {
        entry.version: entry.run
        for entry in store.model_versions(model.version - model.fit_version + 2, model.version + 2)
    }
    first, last = runs_of[model.fit_version], runs_of.get(model.version + 1, LAST) - 1
    runs = [run for run in store.runs_between(first, last) if run.finished and (run.version or run.kind == "join")]
    final = next(run for run in runs if run.version == model.version)
    joins = {
        join.site: join.model_copy(update={"global_sums": run.global_sums if run.kind == "join" else 0})
        for run in runs
        for join in run.joins
    }
    return RunSummary(
        k=model.k,
        k_source=model.choice.source,
        global_sums=sum(run.global_sums for run in runs),
        bytes_sent=sum(run.bytes_sent for run in runs),
        seconds=sum(
            (run.finished_at - run.started_at).total_seconds() for run in runs if run.finished_at and run.started_at
        ),
        rounds=len(model.evidence.errors),
        steps_per_sum=final.steps_per_sum,
        sites=model.sites,
        links=final.links,
        missing=model.missing,
        joins=list(joins.values()),
        synthetic=store.setting("synthetic") is not None,
    )
