"""A block's difficulties `b` and intercepts `d`: one is sampled and the other follows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from math import isfinite, log

from irtspec.model import starts
from irtspec.model.axes import Axes
from irtspec.model.design import Design
from irtspec.model.expr import (
    ONE,
    ZERO,
    Expr,
    Label,
    Variable,
    call,
    derived,
)
from irtspec.model.guessing import Guessing
from irtspec.model.priors import Default, Entry, Priors, Share, range_of
from irtspec.model.slopes import Slopes
from irtspec.model.sources import Sources, kind_of, stated_kinds
from irtspec.spec.distributions import REAL
from irtspec.spec.ir import Signed

# Summed intercepts grow with the number of categories, so their default lies on each step.
STEP = "d_k - d_(k-1)"
DEFAULT_SCALE = (0, 5)
_UNCENTRED = "uncentred", "before centring"
CENTRED = (
    REAL,
    "With `identify items` this sums to zero, so its prior must cover all real numbers.",
)


@dataclass(frozen=True)
class Thresholds:
    by_step: Expr
    """The intercept of each step's logit."""
    reported: tuple[Variable, ...]
    summed: Sequence[tuple[Expr, Share]] = ()
    """Under `identify items`, priors still to be laid on what sums to zero."""
    sources: Mapping[str, Sources] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft:
    """Thresholds whose origin is still open: `identify items` sets it across all blocks."""

    difficulties: Expr | None
    """Of each step before any shift, where difficulties are what is sampled."""
    finish: Callable[[Expr], Thresholds]
    """Takes the amount to subtract: a scalar, or a vector over traits."""


def intercepts(axes: Axes, slopes: Slopes, b: Expr) -> Expr:
    by_step = -(slopes.by_step * b)
    return call("cumulate", by_step, axes.first_step) if axes.family.sums_steps else by_step


def from_difficulties(axes: Axes, slopes: Slopes, by_step: Expr, *others: Variable) -> Thresholds:
    """`others` are reported too."""
    b = _variable(axes, "b", by_step)
    d = _variable(axes, "d", intercepts(axes, slopes, b))
    return Thresholds(d, (*others, _reported_difficulties(axes, b), d))


def rough_intercepts(axes: Axes) -> list[float]:
    return [each for item in axes.items for each in starts.step_intercepts(item, axes.family)]


def stepwise(
    axes: Axes, priors: Priors, slopes: Slopes, centre: bool, guessing: Guessing | None
) -> Draft:
    """Thresholds that are each a parameter."""
    rough, held = rough_intercepts(axes), _held_coordinate(axes, priors)
    sources = Sources.of(priors.spec, axes, held or "d", axes.n_steps)
    default = "b" if centre else STEP if axes.family.sums_steps else "d"
    shares = priors.shares(
        "threshold" + axes.suffix,
        ("b", "d"),
        sources.own(
            {i: Entry(axes.members[step.item], step.number) for i, step in enumerate(axes.steps)}
        ),
        Default(default, "normal", DEFAULT_SCALE),
        numbered=not axes.one_step,
        partial=sources.active,
        misfit=CENTRED if centre else None,
    )
    sampled = _sampled_coordinate(
        axes, priors, shares, "b" if centre else "d" if guessing else held
    )
    sources = Sources.of(priors.spec, axes, sampled, axes.n_steps)
    if sampled == "b":
        rough = [-each / a for each, a in zip(rough, slopes.start_by_step, strict=True)]
    elif axes.family.sums_steps:
        rough = [total for item in by_item(axes, rough) for total in accumulate(item)]
    if sampled == "d" and _is_flattened(axes, shares):
        form = "flat", "with theta averaged out"
        flat = (
            guessing.flat_intercept
            if guessing
            else _free(axes, priors, "d", shares, rough, sources, form)
        )
        free = _stretched(axes, priors, slopes, flat, rough, sources)
    else:
        free = _free(axes, priors, sampled, shares, rough, sources, _UNCENTRED if centre else None)

    def finish(shift: Expr) -> Thresholds:
        if sampled == "b":
            b = free
            if centre:
                moved = free - (shift if shift.scalar else shift[axes.step_trait])
                b = _variable(axes, "b", moved)
            d = _variable(axes, "d", intercepts(axes, slopes, b))
            step = _steps(axes, d)
        else:
            d, step = free, _steps(axes, free)
            b = _variable(axes, "b", -step / slopes.by_step)
        subjects: dict[str, Expr] = {"b": b, "d": d, STEP: step}
        summed = []
        for share in shares:
            subject = subjects[_coordinate(share)]
            if centre:
                summed.append((subject, share))
            else:
                priors.believe(subject, share, axes.scope)
            if (subject is b) != (sampled == "b") and slopes.by_step is not ONE:
                jacobian = call("sum", call("log", call("abs", share.of(slopes.by_step))))
                reason = f"Jacobian: the prior is on {share.parameter}, but {sampled} is sampled"
                priors.adjust(jacobian if sampled == "b" else -jacobian, reason)
        return Thresholds(d, (_reported_difficulties(axes, b), d), summed, {sampled: sources})

    return Draft(free if sampled == "b" else None, finish)


def _is_flattened(axes: Axes, shares: list[Share]) -> bool:
    logistic = axes.family.slopes == "item" and not axes.family.sums_steps
    return logistic and all(share.support == REAL for share in shares)


def _stretched(
    axes: Axes, priors: Priors, slopes: Slopes, flat: Expr, start: list[float], sources: Sources
) -> Variable:
    """Intercepts, sampled as those of the flatter curve that results from averaging over theta.

    The share of persons in each category fixes these whatever the slope. A steep item's d, and a
    weak item's b, lie instead on a curved ridge with it.
    """
    floating = slopes.floating
    slope = axes.by_step(floating.working) if floating else slopes.by_step
    if sources.active:
        meaning = "1 for the steps of items whose intercepts are all free"
        free = [float("d" not in item.fixed | item.ties) for item in axes.items]
        by_step = [free[step.item] for step in axes.steps]
        slope *= Variable(
            f"d_is_free{axes.suffix}", meaning, "data", (axes.n_steps,), value=by_step
        )
    mean, sd = (ZERO, ONE) if floating else _takers(axes)
    stretch = derived(
        f"d_stretch{axes.suffix}",
        "how much steeper a curve is than its average over theta",
        call("sqrt", call("square", slope * sd) / 3 + 1),
        axes.n_steps,
    )
    priors.adjust(call("sum", call("log", stretch)), "Jacobian: d is sampled unstretched")
    d = floating.intercept(flat, stretch, slopes.by_step, start) if floating else flat * stretch
    return _variable(axes, "d", d if mean is ZERO else d - slope * mean)


def _takers(axes: Axes) -> tuple[Expr, Expr]:
    """The mean and sd of the theta to average over. An adaptive test gives each item its own."""
    if not has_own_takers(axes.design):
        return ZERO, ONE
    mean, sd = (
        Variable(
            f"taker_{name}{axes.suffix}",
            f"rough {name} of theta among those who answered each step's item",
            "data",
            (axes.n_steps,),
            value=[usual] * len(axes.steps),
        )
        for name, usual in (("mean", 0.0), ("sd", 1.0))
    )
    return mean, sd


def has_own_takers(design: Design) -> bool:
    return design.is_sparse and len(design.latents) == 1 and not design.versions


def _coordinate(share: Share) -> str:
    return STEP if share.parameter == STEP else share.parameter[0]


def _held_coordinate(axes: Axes, priors: Priors) -> str | None:
    """The coordinate that must be sampled for `fix` and `equal` to hold. An anchor gives both."""
    spec, held = priors.spec, set[str]()
    for item in axes.items:
        held |= item.ties.keys() & {"b", "d"}
        if len(fixed := item.fixed.keys() & {"b", "d"}) == 1:
            held |= fixed
    if axes.design.assumed:
        held = set(sorted(stated_kinds(spec) & {"b", "d"})[:1])
    on_b = [each for each in spec.holding if kind_of(each) == "b"]
    if len(held) > 1:
        message = "One family's thresholds can be held as b or as d, but not both. Use d = -a*b."
        raise spec.mistake(on_b[0], message)
    if held == {"b"} and axes.family.thresholds == "ordered" and spec.every(Signed):
        message = "With `signed` slopes b has no set order. Hold the intercepts d instead."
        raise spec.mistake(on_b[0], message)
    return next(iter(held), None)


def _sampled_coordinate(axes: Axes, priors: Priors, shares: list[Share], needed: str | None) -> str:
    """Intercepts, which the data pin down best, unless the prior or a bound lies on `b`."""
    for share in shares:
        if _coordinate(share) == "b" and any(
            axes.loading_counts[axes.steps[member].item] > 1 for member in share.members
        ):
            raise priors.mistake(share, "An item with several slopes has no b. Put the prior on d.")
    bounded = [share for share in shares if share.support != REAL]
    # A slope of either sign would reverse the order of b.
    signed = bool(priors.spec.every(Signed)) and axes.family.thresholds == "ordered"
    wanted = _coordinate(bounded[0] if bounded else shares[-1])
    sampled = needed or ("b" if wanted == "b" and not signed else "d")
    for share in bounded:
        if _coordinate(share) != sampled:
            message = (
                f"These thresholds are sampled as {sampled}, so only {sampled} can be bounded."
            )
            raise priors.mistake(share, message)
    return sampled


def by_item(axes: Axes, by_step: list[float]) -> list[list[float]]:
    return [by_step[i:j] for i, j in pairwise(accumulate(axes.step_counts, initial=0))]


def _steps(axes: Axes, d: Variable) -> Expr:
    return call("differences", d, axes.first_step) if axes.family.sums_steps else d


def _meaning(name: str) -> str:
    return "difficulty" if name == "b" else "intercept"


def _labels(axes: Axes, name: str) -> tuple[Label, ...] | None:
    if name == "b" and axes.several_latents:
        return None
    return tuple(axes.step_label(name, step) for step in axes.steps)


def _variable(axes: Axes, name: str, definition: Expr) -> Variable:
    return Variable(
        name + axes.suffix,
        _meaning(name),
        "derived",
        (axes.n_steps,),
        definition=definition,
        labels=_labels(axes, name),
    )


def _reported_difficulties(axes: Axes, b: Variable) -> Variable:
    if b.labels is not None:
        return b
    kept = [i for i, step in enumerate(axes.steps) if axes.loading_counts[step.item] == 1]
    size = axes.size("n_plain_steps", "steps of items with one slope", len(kept))
    index = axes.index("plain_step", "the steps whose difficulty has a meaning", size, kept)
    plain = derived("b_plain" + axes.suffix, "difficulty, of items with one slope", b[index], size)
    return plain.reported(axes.step_label("b", axes.steps[i]) for i in kept)


def within_priors(
    declared: Variable, shares: list[Share], start: list[float], sources: Sources
) -> Variable:
    """An item parameter whose sampled elements have the bounds of their priors."""
    allowed = range_of(declared.name, sources.size, shares)
    value = allowed.inside(sources.kept(start))
    return sources.completed(
        replace(
            declared, shape=(sources.size,), value=value, lower=allowed.lower, upper=allowed.upper
        )
    )


def _free(
    axes: Axes,
    priors: Priors,
    name: str,
    shares: list[Share],
    start: list[float],
    sources: Sources,
    form: tuple[str, str] | None,
) -> Variable:
    """The sampled thresholds, within their priors' bounds and, for `grm`, in order."""
    stem, meaning, labels = name, _meaning(name), _labels(axes, name)
    if form:
        stem, meaning, labels = f"{stem}_{form[0]}", f"{meaning}, {form[1]}", None
    shape = (axes.n_steps,)
    if axes.family.thresholds != "ordered":
        declared = Variable(stem + axes.suffix, meaning, "parameter", labels=labels)
        return within_priors(declared, shares, start, sources)

    shares = [share for share in shares if share.members]
    bounded = next((share for share in shares if share.support != REAL), None)
    if sources.active:
        if bounded:
            message = "Ordered thresholds that are partly held cannot take a bounded prior too."
            raise priors.mistake(bounded, message)
        around, jacobian = sources.ordered(start, axes.step_counts, rising=name == "b")
        priors.adjust(jacobian, f"Jacobian: {name} is kept in order about its fixed values")
        return replace(derived(stem + axes.suffix, meaning, around, *shape), labels=labels)
    if bounded:
        low, high = bounded.support
        if len(shares) > 1 or not isfinite(high):
            message = (
                "A bounded prior on ordered thresholds must be their only prior, and have two ends."
            )
            raise priors.mistake(bounded, message)
        inner = [min(max((each - low) / (high - low), 0.02), 0.98) for each in start]
        start = [log(each / (1 - each)) for each in inner]
    items = by_item(axes, start)
    first = Variable(
        f"{name}_first{axes.suffix}",
        f"each item's first {meaning}",
        "parameter",
        (axes.n_items,),
        value=[item[0] for item in items],
    )
    gap = Variable(
        f"{name}_gap{axes.suffix}",
        "distance to the next threshold, which keeps them in order",
        "parameter",
        (axes.n_steps - axes.n_items,),
        lower=ZERO,
        value=[max(abs(y - x), 0.01) for item in items for x, y in pairwise(item)],
    )
    ordered = call("spaced", first, gap if name == "b" else -gap, axes.first_step)
    if bounded:
        logit = derived(f"{name}_logit{axes.suffix}", f"unbounded {meaning}", ordered, *shape)
        jacobian = call("sum", call("log_inv_logit", logit) + call("log1m_inv_logit", logit))
        priors.adjust(jacobian, f"Jacobian: {name} is squeezed between its prior's bounds")
        ordered = (high - low) * call("inv_logit", logit) + low
    return Variable(
        stem + axes.suffix, meaning, "derived", shape, definition=ordered, labels=labels
    )
