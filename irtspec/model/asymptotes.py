"""The lower and upper asymptotes of `3pl` and `4pl` items."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from irtspec.model.axes import Axes
from irtspec.model.expr import ONE, ZERO, Variable, call
from irtspec.model.guessing import Guessing
from irtspec.model.priors import Default, Entry, Priors, Range, Share, range_of
from irtspec.model.sources import Sources
from irtspec.spec.distributions import UNIT
from irtspec.spec.ir import Equal

_ASYMPTOTES = {
    "c": ("lower asymptote", (5, 23), 0.15),
    "u": ("upper asymptote, above c", (18, 2), 0.95),
}


def asymptotes(
    axes: Axes, priors: Priors, sources: Mapping[str, Sources], guessing: Guessing | None
) -> tuple[Variable, ...]:
    """Those that the family has."""
    if not sources:
        return ()
    declared, _, shares = _declared("c", axes, priors, sources["c"])
    if "u" in sources and sources["u"].active:
        declared = _below_fixed_u(declared, sources)
    c = guessing.asymptote(declared) if guessing else sources["c"].completed(declared)
    for share in shares:
        priors.believe(c, share, axes.scope)
    if "u" not in sources:
        return (c,)
    starts = dict(zip(sources["c"].sampled, declared.value, strict=True))
    lowest = [starts.get(j, _ASYMPTOTES["c"][2]) for j in range(len(axes.items))]
    return c, _upper(axes, priors, sources["u"], c, sources["c"].imposed(lowest, {}))


def _declared(
    name: str, axes: Axes, priors: Priors, sources: Sources
) -> tuple[Variable, Range, list[Share]]:
    """The sampled elements, bounded by their priors alone."""
    meaning, default, start = _ASYMPTOTES[name]
    stem, entries = name + axes.suffix, sources.own(dict(enumerate(map(Entry, axes.members))))
    shares = priors.shares(
        stem, (name,), entries, Default(name, "beta", default), UNIT, partial=sources.active
    )
    allowed = range_of(stem, sources.size, shares)
    variable = Variable(
        stem,
        meaning,
        "parameter",
        (sources.size,),
        lower=allowed.lower,
        upper=allowed.upper,
        value=allowed.inside([start] * len(sources.sampled)),
        labels=axes.item_labels(name),
    )
    return variable, allowed, shares


def _below_fixed_u(c: Variable, sources: Mapping[str, Sources]) -> Variable:
    ceilings = _tightest([each or 1.0 for each in sources["u"].fixed], sources["c"], min)
    ceiling = Variable(f"{c.name}_ceiling", "any fixed u", "data", c.shape, value=ceilings)
    return replace(
        c,
        upper=ceiling if c.upper in (ONE, None) else call("fmin", ceiling, c.upper),
        value=[min(value, 0.9 * top) for value, top in zip(c.value, ceilings, strict=True)],
    )


def _upper(
    axes: Axes, priors: Priors, sources: Sources, c: Variable, c_starts: Sequence[float]
) -> Variable:
    declared, allowed, shares = _declared("u", axes, priors, sources)
    floor = c.definition or c  # a bound can name only data and parameters
    if sources.active:
        floor = floor[axes.index("u_item", "item of each sampled u", sources.size, sources.sampled)]
    lows, highs = _tightest(c_starts, sources, max), [high for _, high in allowed.intervals]
    if any(low >= high for low, high in zip(lows, highs, strict=True)):
        raise priors.mistake(shares[0], "The priors must leave u room above c.")
    values = [
        value if value > low else (low + high) / 2
        for value, low, high in zip(declared.value, lows, highs, strict=True)
    ]
    lower = floor if allowed.lower in (ZERO, None) else call("fmax", floor, allowed.lower)
    u = sources.completed(replace(declared, lower=lower, value=values))
    for share in shares:
        priors.believe(u, share, axes.scope)
    if any(each.parameter == "u" for each in priors.spec.every(Equal)):
        ordered = call("log", call("step", call("min", u - c)))
        priors.adjust(ordered, "a u that items share lies above the c of each")
    return u


def _tightest(
    limits: Sequence[float], sources: Sources, choose: Callable[[list[float]], float]
) -> list[float]:
    """For each sampled element, the limit that binds among the items which share it."""
    shared = defaultdict(list)
    for tie, limit in zip(sources.ties, limits, strict=True):
        shared[tie].append(limit)
    return [
        limits[i] if sources.ties[i] is None else choose(shared[sources.ties[i]])
        for i in sources.sampled
    ]
