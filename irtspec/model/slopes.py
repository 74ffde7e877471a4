"""A block's slopes: fixed at 1, common to its items, one per loading or one per category."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import inf, log, sqrt

from irtspec.errors import SpecError
from irtspec.model import starts
from irtspec.model.axes import Axes
from irtspec.model.expr import (
    ONE,
    Expr,
    Variable,
    boundaries,
    call,
    count,
    derived,
)
from irtspec.model.floating import Floating
from irtspec.model.guessing import Guessing
from irtspec.model.priors import (
    Default,
    Entry,
    Priors,
    Range,
    finite,
    inside,
    range_of,
    varying_bound,
)
from irtspec.model.sources import Sources
from irtspec.model.sum_zero import believe_centred
from irtspec.spec.distributions import POSITIVE, REAL
from irtspec.spec.ir import Signed

_POSITIVE_DEFAULT = Default("a", "lognormal", (0, 1))
_SIGNED_DEFAULT = Default("a", "normal", (0, 2))
_BEND = 0.6, 1.5


@dataclass(frozen=True)
class Slopes:
    by_link: Expr
    """The slope of each step's logit on each of its item's traits."""
    by_step: Expr
    """The `a` that turns a difficulty into an intercept."""
    start_by_step: list[float]
    reported: tuple[Variable, ...] = ()
    sources: Sources | None = None
    floating: Floating | None = None


def slopes(
    axes: Axes,
    priors: Priors,
    unoriented: Sequence[int],
    earlier: Sequence[Sources],
    guessing: Guessing | None,
) -> Slopes:
    """`unoriented` lists the traits whose sign this block must fix."""
    if axes.family.slopes == "none":
        return Slopes(call("rep_vector", 0, axes.n_links), ONE, [])
    if axes.family.slopes == "category":
        return _by_category(axes, priors, unoriented)
    score: Expr = ONE
    if axes.family.sums_steps:
        score = Variable(
            "step_score" + axes.suffix,
            "the category, from 1, that each step leads to",
            "data",
            (axes.n_links,),
            value=[axes.steps[link.step].number for link in axes.links],
        )
    if axes.family.slopes == "unit":
        by_link = call("rep_vector", 1, axes.n_links) if score is ONE else score
        return Slopes(by_link, ONE, [1.0] * len(axes.steps))
    rough = [starts.slope(axes.items[loading.item], axes.family) for loading in axes.loadings]
    sources = Sources.of(priors.spec, axes, "a", axes.n_loadings, earlier)
    floating = None
    if axes.family.slopes == "common":
        a, start = _common(axes, priors, rough, sources)
    else:
        a, start, floating = _by_loading(axes, priors, rough, unoriented, sources, guessing)
    sources.variable = a
    start_by_step = [start[loading] for loading in axes.step_loadings]
    return Slopes(score * axes.by_link(a), axes.by_step(a), start_by_step, (a,), sources, floating)


def _common(
    axes: Axes, priors: Priors, rough: list[float], sources: Sources
) -> tuple[Variable, list[float]]:
    share = priors.whole(_POSITIVE_DEFAULT, POSITIVE, axes.members)
    start = inside(sum(rough) / len(rough), share.support)
    common = Variable(
        "a_common" + axes.suffix,
        "the slope that all items share",
        "parameter",
        lower=finite(share.support[0]),
        upper=finite(share.support[1]),
        value=start,
    )
    by_loading = call("rep_vector", common, axes.n_loadings)
    if axes.several_latents or sources.active:
        latents = sorted({loading.latent for loading in axes.loadings})
        size = axes.size("n_common", "common slopes: one for each trait", len(latents))
        pairs = zip(axes.loadings, sources.fixed, strict=True)
        held = {loading.latent: value for loading, value in pairs if value is not None}
        own = Sources(common.name, size, list(map(held.get, latents)), assumed=sources.active)
        common = replace(common, shape=(own.size,), value=[start] * len(own.sampled))
        which = (latents.index(loading.latent) for loading in axes.loadings)
        by_loading = own.whole(common)[
            axes.index("loading_common", "its slope", axes.n_loadings, which)
        ]
    priors.believe(common, share, axes.scope)
    a = derived("a" + axes.suffix, "slope", by_loading, axes.n_loadings)
    return a.reported(axes.loading_label("a", each) for each in axes.loadings), [start] * len(rough)


def _by_loading(
    axes: Axes,
    priors: Priors,
    rough: list[float],
    unoriented: Sequence[int],
    sources: Sources,
    guessing: Guessing | None,
) -> tuple[Variable, list[float], Floating | None]:
    name = "a" + axes.suffix
    any_signed = bool(priors.spec.every(Signed))
    entries: dict[bool, dict[int, Entry]] = {False: {}, True: {}}
    for position, loading in sources.own(dict(enumerate(axes.loadings))).items():
        entries[axes.items[loading.item].signed][position] = Entry(axes.members[loading.item])
    shares = priors.shares(
        name,
        ("a",),
        entries[False],
        _POSITIVE_DEFAULT,
        POSITIVE,
        partial=any_signed or sources.active,
    )
    if any_signed:
        misfit = (-1e-9, 1e-9), "A `signed` slope needs a prior that allows both signs."
        shares += priors.shares(
            f"{name}_signed", ("a",), entries[True], _SIGNED_DEFAULT, partial=True, misfit=misfit
        )
    allowed = range_of(name, sources.size, shares)
    start = sources.imposed(rough, {})
    a = Variable(
        name,
        "slope",
        "parameter",
        (sources.size,),
        lower=allowed.lower,
        upper=allowed.upper,
        value=allowed.inside(sources.kept(start)),
    )
    for element, value in zip(sources.sampled, a.value, strict=True):
        start[element] = value
    floating = None if any_signed else Floating.of(axes, priors, a)
    if any_signed:  # even if the data leave no sign to fix, so that the program is the same
        latents = sources.kept([loading.latent for loading in axes.loadings])
        lowers = {share.support[0] for share in shares}
        free = replace(a, name=f"a_free{axes.suffix}")
        oriented = _oriented(axes, free, allowed, lowers, latents, unoriented)
        a = derived(name, "slope", sources.whole(oriented), axes.n_loadings)
    elif coordinates := guessing or floating:
        a = coordinates.slope(a)
    elif _is_skewed(axes) and {share.support for share in shares} == {POSITIVE}:
        a = sources.completed(_bent(priors, a))
    else:
        a = sources.completed(a)
    a = a.reported(axes.loading_label("a", loading) for loading in axes.loadings)
    for share in shares:
        priors.believe(a, share, axes.scope)
    return a, start, floating


def _is_skewed(axes: Axes) -> bool:
    """Whether log a has a long left tail. Asymptotes or other latents lengthen the right one."""
    design = axes.design
    is_plain = len(design.latents) == 1 and not (design.testlets or axes.family.asymptotes)
    return design.is_sparse and is_plain


def _bent(priors: Priors, declared: Variable) -> Variable:
    """In place of positive slopes: log a = u - k sqrt(u^2 + w), a line with a gentle bend.

    A few hundred responses make a likelihood nearly normal in a, and so skewed in log a. It is
    nearly normal in u, whose tails are still those of log a.
    """
    k, w = _BEND
    start = [(x + k * sqrt(x**2 + w * (1 - k**2))) / (1 - k**2) for x in map(log, declared.value)]
    meaning = "slope, on a scale between a and log a"
    bent = replace(declared, name=f"{declared.name}_bent", meaning=meaning, lower=None, value=start)
    root = call("sqrt", call("square", bent) + w)
    jacobian = call("sum", bent - k * root + call("log1m", k * bent / root))
    priors.adjust(jacobian, f"Jacobian: {declared.name} is sampled bent")
    return derived(declared.name, declared.meaning, call("exp", bent - k * root), *declared.shape)


def _by_category(axes: Axes, priors: Priors, unoriented: Sequence[int]) -> Slopes:
    suffix = axes.suffix
    sizes = [axes.step_counts[loading.item] + 1 for loading in axes.loadings]
    start, latents = [], []
    for loading, size in zip(axes.loadings, sizes, strict=True):
        start += starts.sum_to_zero_coordinates(axes.items[loading.item].leanings)
        latents += [loading.latent] * (size - 1)
    sources = Sources.of(priors.spec, axes, "a", axes.n_links + axes.n_loadings)
    sets = sources.sets(sizes, axes.n_links)
    start, latents = sets.kept(start), sets.kept(latents)
    free = Variable(
        f"a_free{suffix}", "free coordinates of a", "parameter", (sets.size,), value=start
    )
    coordinates: Expr = free
    if unoriented:
        allowed = Range(None, None, [REAL] * len(start))
        coordinates = _oriented(axes, free, allowed, {-inf}, latents, unoriented)
    first = axes.first_step
    if axes.several_latents:
        meaning = "where each loading's free slopes start"
        first = boundaries(f"first_free{suffix}", meaning, axes.n_loadings, (n - 1 for n in sizes))
    elements = [
        (loading, k)
        for loading, size in zip(axes.loadings, sizes, strict=True)
        for k in range(1, size + 1)
    ]
    a = derived(
        f"a{suffix}",
        "slope of each category; an item's slopes on a trait sum to zero",
        call("sum_to_zero", sets.whole(coordinates), first),
        axes.n_links + axes.n_loadings,
    ).reported(axes.loading_label(f"a{k}", loading) for loading, k in elements)
    entries = {i: Entry(axes.members[each.item], k) for i, (each, k) in enumerate(elements)}
    misfit = REAL, "An nrm item's slopes sum to zero, so their prior must cover all real numbers."
    for share in priors.shares(
        a.name,
        ("a",),
        sources.own(entries),
        _SIGNED_DEFAULT,
        numbered=True,
        partial=sources.active,
        misfit=misfit,
    ):
        sums = [i for i, size in enumerate(sizes) for _ in range(size)]
        believe_centred(priors, a, share, axes.n_loadings, axes.scope, sums)

    offsets = list(accumulate(sizes, initial=0))
    lowest = [offsets[link.loading] for link in axes.links]
    own = (offsets[link.loading] + axes.steps[link.step].number for link in axes.links)
    by_link = (
        a[axes.index("step_a", "each step's category in a", axes.n_links, own)]
        - a[axes.index("lowest_a", "its item's first category in a", axes.n_links, lowest)]
    )
    return Slopes(by_link, ONE, [], (a,), sources)


def _oriented(
    axes: Axes,
    free: Variable,
    allowed: Range,
    lowers: set[float],
    latents: Sequence[int],
    unoriented: Sequence[int],
) -> Expr:
    """Slopes confined to the half of their space that holds the starting values.

    Making one slope positive would leave a trap: the mirror image with that slope at zero.
    Here the boundary runs between the two images. A Householder reflection turns one positive
    coordinate to point along the starting values.
    """
    start = list(free.value)
    lower = [interval[0] for interval in allowed.intervals]
    mirrors = [[0.0] * max(len(unoriented), 1) for _ in start]
    for column, latent in enumerate(unoriented):
        members = [i for i, each in enumerate(latents) if each == latent]
        if any(allowed.intervals[i] != REAL for i in members):
            raise SpecError(
                "When every slope on a trait is `signed`, their prior must cover all real "
                "numbers. Leave one item out of `signed`, or use a normal prior."
            )
        length = sqrt(sum(start[i] ** 2 for i in members))
        normal = [-start[i] / (length or 1) for i in members]
        normal[0] += 1 if length else 0
        norm = sqrt(sum(each**2 for each in normal))
        for i, each in zip(members, normal, strict=True):
            mirrors[i][column] = each / norm if norm > 1e-6 else 0.0
            start[i] = 0.0
        start[members[0]], lower[members[0]] = length or 1.0, 0.0
    (size,) = free.shape
    n_mirrors = count(f"n_mirrors{axes.suffix}", "traits whose sign may be fixed", len(mirrors[0]))
    mirror = Variable(
        f"mirror{axes.suffix}",
        "unit normals of the reflections that orient the slopes; zero for none",
        "data",
        (size, n_mirrors),
        value=mirrors,
    )
    bound = varying_bound(f"{free.name}_lower", size, lowers | {0.0}, lower)
    meaning = "free coordinates of a; a positive one for each trait fixes its sign"
    return call("reflect", replace(free, meaning=meaning, lower=bound, value=start), mirror)
