"""A site's labels against its earlier ones, its own clusters, and those without its adapter."""

from dataclasses import replace

import numpy as np

from loadmesh.analysis.labels import Labels
from loadmesh.arrays import Ints
from loadmesh.report.own.customers import movers
from loadmesh.report.page.blocks import SHOWN_ROWS, Block, Note, Section
from loadmesh.report.page.crossed import crossed
from loadmesh.report.page.wording import percent
from loadmesh.report.shared.trust import adjusted_rand

_UNSURE = 0.6
_SUREST = 0.99  # the true account may be none of those that were tried


def moved_here(labels: Labels) -> str:
    if labels.previous is None or not (known := labels.previous >= 0).any():
        return ""
    moved = (labels.previous != labels.segments)[known]
    return f"{moved.sum():,} of {len(moved):,} customers here ({percent(moved.mean())}) are now in another segment."


def moves_section(labels: Labels) -> Section | None:
    if not (lead := moved_here(labels)):
        return None
    assert labels.previous is not None
    model, known = labels.model, labels.previous >= 0
    if new := int((~known).sum()):
        lead += f" Another {new:,} had none."
    if labels.earlier_weight:
        lead += f" Readings from before the period still weigh {percent(labels.earlier_weight)} in a typical label."
    earlier = [*(f"{i} {segment.name}" for i, segment in enumerate(model.segments)), "One that no longer exists"]
    table = crossed("Earlier segment", earlier, labels.previous[known].clip(max=model.k), labels.segments[known], model)
    blocks = [replace(table, title="From where to where", shown=2 * SHOWN_ROWS), movers(labels, labels.previous)]
    return Section("changes", "Changes", "Who moved", lead, blocks)


def label_checks(labels: Labels) -> list[Block]:
    blocks: list[Block] = []
    if (sure := labels.confidence) is not None and labels.model.k > 1:
        text = (
            f"On average a label has a {percent(sure.mean())} chance of being the same on a long period of such "
            f"readings. {(sure.round(2) < _UNSURE).sum():,} have under {percent(_UNSURE)}, in labels.csv."
        )
        if labels.model.adapter and labels.unadapted is not None:
            changed = labels.unadapted != labels.segments
            text += f" This site's adapter changed {changed.sum():,} labels ({percent(changed.mean())})"
            text += f", whose chance is {percent(sure[changed].mean())}." if changed.any() else "."
            if evidence := labels.model.adapter.evidence:
                text += (
                    f" It corrects for {evidence.corrects}. Judged by the readings, there is a "
                    f"{percent(min(evidence.sure, _SUREST))} chance that the customers fit the segments better for it."
                )
        elif labels.unadapted is not None:
            text += " This site has no adapter, so its customers are labelled as they are."
        blocks.append(Note("How sure the labels here are", text))
    if labels.local is not None and labels.model.version:
        blocks.append(_own_clusters(labels, labels.local))
    return blocks


def _own_clusters(labels: Labels, local: Ints) -> Block:
    k, count = labels.model.k, int(local.max()) + 1
    agreement = adjusted_rand(np.bincount(local * k + labels.segments, minlength=count * k).reshape(count, k))
    caption = (
        "What this site finds alone (local_segment in labels.csv). Clusters that share a segment are a difference that "
        f"the federation does not draw. The adjusted Rand index is {agreement:.2f}, where 1 is full agreement."
    )
    table = crossed("Own cluster", [str(i) for i in range(count)], local, labels.segments, labels.model)
    return replace(table, title="This site's own clusters against the shared segments", caption=caption)
