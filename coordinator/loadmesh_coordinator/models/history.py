"""How a model version came about, from the runs behind it."""

from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh_coordinator.store import LAST, Store


def summarise(store: Store, model: Model) -> RunSummary:
    """Its fit or update and every join since, refused ones too, up to the next run that made a version."""
    line = [store.model_version(model.version)]
    while line[-1].version > model.fit_version:
        line.append(store.model_version(line[-1].parent or line[-1].version - 1))
    own = {entry.run for entry in line}
    later = [entry.run for entry in store.model_versions(8, model.version + 9) if entry.run > line[0].run]
    since = store.runs_between(line[-1].run, min(later, default=LAST) - 1)
    runs = [run for run in since if run.id in own or (run.finished and run.kind == "join" and not run.version)]
    linked = next((run for run in reversed(runs) if run.id in own and run.links), runs[0])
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
        steps_per_sum=linked.steps_per_sum,
        sites=model.sites,
        links=linked.links,
        missing=model.missing,
        joins=list(joins.values()),
        synthetic=store.setting("synthetic") is not None,
    )
