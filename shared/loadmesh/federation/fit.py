"""A fit, as one site lives it. Every site runs the same code and makes the same global sums."""

import zlib
from functools import partial

import numpy as np
from pydantic import ValidationError

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError, LoadmeshError, option
from loadmesh.features.vectors import plain_columns
from loadmesh.federation import shares
from loadmesh.federation.description import describe, implied_segments
from loadmesh.federation.part import Groundwork, Part
from loadmesh.federation.pooling import agree_on_basis
from loadmesh.federation.rounds import Belief, settle
from loadmesh.federation.starts import Starts, Wish, plan_starts
from loadmesh.federation.summary import summarise
from loadmesh.limits import MAX_K, MAX_MESSAGE_BYTES, MIN_CUSTOMERS
from loadmesh.model.record import Changes, Choice, Model, Privacy, Segment
from loadmesh.model.segments import succession
from loadmesh.privacy.door import Door

_ROUNDS = 6
_EXACT_STARTS = 8
# Many starts at a large K would make every round's message large.
_CENTRES_IN_A_ROUND = 64
# A segment stands clear of the noise from this many standard deviations of one sum that has the rounds' whole share.
_CLEAR = 3.5


async def fit(part: Part) -> Model:
    site, settings, door, k = part.site, part.settings, part.door, _wanted_k(part)
    if (k or 2) * _min_size(door) > door.customers + 4 * door.count_error:
        raise _too_few(k, door)
    if part.resume:
        groundwork = await _leaders_groundwork(part)
        # The sites that are left may have other months than those that laid it.
        has_swing = len(groundwork.basis.column_scales) > len(plain_columns(settings.features.settled(False)))
        return await _find_segments(part.settled(has_swing), groundwork)
    pooled = await agree_on_basis(site, part.confirmed, door)
    points = await door.compute(partial(site.points, pooled.basis))
    summary = await summarise(points, pooled, settings.features, k, np.random.default_rng(settings.seed), door)
    part.keep(groundwork := Groundwork(basis=pooled.basis, summary=summary))
    return await _find_segments(part, groundwork)


async def _find_segments(part: Part, groundwork: Groundwork) -> Model:
    basis, summary, door, settings, previous = (
        groundwork.basis,
        groundwork.summary,
        part.door,
        part.settings,
        part.model,
    )
    starts = await _agree_on_starts(part, groundwork)
    points = await door.compute(partial(part.site.points, basis))
    floor = max(MIN_CUSTOMERS, 0.6 * _min_size(door))
    beliefs = [Belief.from_summary(centres, summary) for centres in starts.centres]
    belief, rounds = await settle(
        points, beliefs, summary.covariance, shares.ROUNDS, _ROUNDS, door, settings.tolerance, min_size=floor
    )
    if not (large := belief.counts >= floor).all():
        if _wanted_k(part) or large.sum() < 2:
            raise _too_few(_wanted_k(part), door)
        belief = belief.only(large)

    def implied(centres: Floats, counts: Floats) -> list[Segment]:
        return implied_segments(centres, counts, basis, settings.features, summary.daily_kwh)

    expected = [
        # A centre that is off gives a curve that is off several times as far.
        each.model_copy(update={"covariance": summary.covariance, "curve_error": np.hypot(each.curve_error, 6 * error)})
        for each, error in zip(implied(belief.centres, belief.counts), np.sqrt(belief.centre_variances), strict=True)
    ]
    earlier = previous if previous and _may_build_on(previous, door) else None
    found = await describe(part.site, basis, belief, expected, shares.DESCRIPTION, door, earlier=earlier)
    # The counts have the last word on a segment that nobody asked for.
    real = np.flatnonzero([each.customers >= MIN_CUSTOMERS or bool(_wanted_k(part)) for each in found.segments])
    if len(real) < 2:
        raise _too_few(None, door)
    order, segments = await door.compute(
        partial(
            succession, [found.segments[i] for i in real], previous.segments[: previous.founded] if previous else ()
        )
    )
    order, lost = real[order], len(large) - len(real)
    evidence = {
        "errors": [error for error in rounds.history if np.isfinite(error)],
        "converged": rounds.converged or not door.exact,
        "repeats": np.array(found.evidence.repeats)[np.ix_(order, order)].tolist(),
        "neighbours": {
            k: succession(implied(*near), ())[1] for k, near in starts.neighbours.items() if k != len(order)
        },
    }
    dropped = f" {lost} of those turned out too small to publish." * bool(lost)
    return Model(
        k=len(order),
        centres=belief.centres[order],
        segments=segments,
        basis=basis,
        settings=settings,
        choice=starts.choice.model_copy(update={"note": starts.choice.note + dropped}),
        evidence=found.evidence.model_copy(update=evidence),
        privacy=Privacy(epsilon=door.epsilon, delta=door.delta) if door.epsilon else None,
        summary=None if door.exact else summary,
        reach=found.reach,
        changes=found.changes and _renumbered(found.changes, order),
    )


def _renumbered(changes: Changes, order: Ints) -> Changes:
    """The movers were counted before the segments had their numbers, so here they follow from the moves."""
    moves = np.array(changes.moves)[:, order]
    counted, cells = max(moves.sum(), 1), moves.size - min(moves.shape)
    moved = {
        "moved": round(float(moves.sum() - moves.trace()) / counted, 4),
        "moved_error": round(changes.moves_error * cells**0.5 / counted, 4),
    }
    return changes.model_copy(update={"moves": moves.tolist()} | moved)


async def _leaders_groundwork(part: Part) -> Groundwork:
    kept = part.groundwork
    packed = await part.door.share(
        "groundwork", lambda: zlib.compress(kept.model_dump_json().encode() if kept else b"")
    )
    try:
        return Groundwork.model_validate_json(zlib.decompressobj().decompress(packed, MAX_MESSAGE_BYTES))
    except (zlib.error, ValidationError) as error:
        raise LoadmeshError(f"The leading site shared malformed groundwork: {error}", code="bad_sum") from None


async def _agree_on_starts(part: Part, groundwork: Groundwork) -> Starts:
    """Only the leader knows how they were chosen, and it is the leader's model that is published."""
    door, previous, basis, k, led = part.door, part.model, groundwork.basis, _wanted_k(part), []
    kept = None
    if (
        previous
        and _may_build_on(previous, door)
        and (previous.founded, previous.settings.features) == (k, part.settings.features)
    ):
        kept = basis.project(previous.basis.restore(previous.centres[:k]))
    votes = await door.votes(part.vote or 0, MAX_K + 1) if door.exact else {}
    count = min(_EXACT_STARTS, max(2, _CENTRES_IN_A_ROUND // (k or 8))) if door.exact else 1
    wish = Wish(k, not part.settings.k, kept, votes, part.settings.solver, _min_size(door), count)

    def packed() -> bytes:
        led.append(plan_starts(groundwork.summary, wish, np.random.default_rng(part.settings.seed)))
        return np.append(len(led[0].centres), led[0].centres).astype("<f2").tobytes()

    shared = np.frombuffer(await door.share("starts", packed), "<f2").astype(np.float64)
    if len(shared) == 1:
        raise _too_few(k, door)
    if not (len(shared) and np.isfinite(shared).all() and shared[0] >= 1) or (len(shared) - 1) % (
        shared[0] * basis.width
    ):
        raise LoadmeshError("The leading site shared centres that do not fit the basis.", code="bad_sum")
    centres = shared[1:].reshape(int(shared[0]), -1, basis.width)
    return led[0]._replace(centres=centres) if led else Starts(centres, Choice(source="", note=""), {})


def _may_build_on(previous: Model, door: Door) -> bool:
    """Nothing private is built on a model that was not. Such a model hands on only its K, numbers and names."""
    return door.exact or previous.privacy is not None


def _min_size(door: Door) -> float:
    return max(MIN_CUSTOMERS, _CLEAR * door.sigma(shares.ROUNDS))


def _wanted_k(part: Part) -> int | None:
    return part.settings.k or (part.model.founded if part.model and not part.settings.choose_k else None)


def _too_few(k: int | None, door: Door) -> InputError:
    cause = f"The customers do not form {k or 'two or more'} distinct segments of at least {_min_size(door):.0f} each"
    choices = f"Choose a smaller {option('k')}, or add sites or customers" if k else "Add sites or customers"
    if door.exact:
        return InputError(f"{cause}. {choices}.", code="too_many_segments")
    return InputError(
        f"{cause} that stand clear of the noise at ε = {door.epsilon:g}. {choices}; or, if every site agrees, "
        f"give a higher {option('epsilon')} or {option('epsilon', 'off')}.",
        code="too_noisy",
    )
