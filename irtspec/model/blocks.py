"""A block is one family clause's items, with the arguments that their kernel takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from irtspec.model import offsets, thresholds, unordered
from irtspec.model.asymptotes import asymptotes
from irtspec.model.axes import Axes
from irtspec.model.expr import ONE, ZERO, Expr, Variable, call, derived, total
from irtspec.model.guessing import Guessing
from irtspec.model.identification import Identification
from irtspec.model.item_regression import ItemRegression
from irtspec.model.priors import Priors, Share
from irtspec.model.slopes import Slopes, slopes
from irtspec.model.sources import Sources
from irtspec.model.sum_zero import believe_centred


@dataclass(frozen=True)
class Block:
    axes: Axes
    slopes: Slopes
    intercept: Expr
    asymptotes: tuple[Expr, ...]
    """Lower and upper, for the kernel that has them."""
    reported: tuple[Variable, ...] = ()
    sources: Mapping[str, Sources] = field(default_factory=dict)
    """By kind of parameter."""


def blocks(
    all_axes: list[Axes],
    priors: Priors,
    identification: Identification,
    n_traits: Expr | None,
    regression: ItemRegression | None,
) -> tuple[tuple[Block, ...], Expr]:
    """The blocks, and how far centring the difficulties moved the origin of each trait."""
    centre = identification.centre_items
    guessings = [None if centre or regression else Guessing.of(axes, priors) for axes in all_axes]
    all_slopes: list[Slopes] = []
    for number, (axes, guessing) in enumerate(zip(all_axes, guessings, strict=True)):
        earlier = [each.sources for each in all_slopes if each.sources and each.sources.variable]
        unoriented = identification.unoriented.get(number, ())
        all_slopes.append(slopes(axes, priors, unoriented, earlier, guessing))
    locations = regression.locations if regression else (None,) * len(all_axes)
    drafts = [
        _draft(axes, priors, each, centre, location, guessing)
        for axes, each, location, guessing in zip(
            all_axes, all_slopes, locations, guessings, strict=True
        )
    ]
    shift = _mean_difficulty(all_axes, drafts, n_traits) if centre else ZERO
    finished = [each.finish(shift) for each in drafts]
    _believe_summed(all_axes, finished, priors, n_traits)
    built: list[Block] = []
    for axes, own_slopes, own, guessing in zip(
        all_axes, all_slopes, finished, guessings, strict=True
    ):
        sources = {
            name: Sources.of(
                priors.spec,
                axes,
                name,
                axes.n_items,
                [each.sources[name] for each in built if name in each.sources],
            )
            for name in axes.family.asymptotes
        }
        free = asymptotes(axes, priors, sources, guessing)
        sources |= own.sources
        if own_slopes.sources:
            sources["a"] = own_slopes.sources
        ends = (*free, call("rep_vector", 1, axes.n_items))[:2] if free else ()
        reported = (*own_slopes.reported, *own.reported, *free)
        built.append(Block(axes, own_slopes, own.by_step, ends, reported, sources))
    return tuple(built), shift


def _draft(
    axes: Axes,
    priors: Priors,
    own: Slopes,
    centre: bool,
    location: Expr | None,
    guessing: Guessing | None,
) -> thresholds.Draft:
    if axes.family.thresholds == "nominal":
        build = unordered.within_class if axes.family.slopes == "none" else unordered.nominal
        return thresholds.Draft(None, lambda _: build(axes, priors))
    if location is not None:
        return thresholds.Draft(None, lambda _: offsets.located(axes, priors, own, location))
    if axes.family.thresholds == "rating":
        return offsets.rating(axes, priors, own, centre)
    return thresholds.stepwise(axes, priors, own, centre, guessing)


def _mean_difficulty(
    all_axes: list[Axes], drafts: list[thresholds.Draft], n_traits: Expr | None
) -> Variable:
    """Subtracting this is linear and one to one, given the mean of theta, so needs no Jacobian."""
    name, meaning = "mean_difficulty", "what centring takes from difficulties and from theta"
    pairs = [(axes, each.difficulties or ZERO) for axes, each in zip(all_axes, drafts, strict=True)]
    if n_traits is None:
        n_steps = total(axes.n_steps for axes in all_axes)
        return derived(name, meaning, total(call("sum", b) for _, b in pairs) / n_steps)
    traits = [[axes.items[step.item].traits[0] for step in axes.steps] for axes in all_axes]
    n_steps_on = [
        sum(each.count(trait) for each in traits) for trait in range(len(all_axes[0].design.traits))
    ]
    parts = []
    for (axes, b), own in zip(pairs, traits, strict=True):
        weights = Variable(
            "difficulty_weight" + axes.suffix,
            "weight of each difficulty in each trait's mean",
            "data",
            (n_traits, axes.n_steps),
            value=[[(each == trait) / n for each in own] for trait, n in enumerate(n_steps_on)],
        )
        parts.append(weights @ b)
    return derived(name, meaning, total(parts), n_traits)


def _believe_summed(
    all_axes: list[Axes],
    finished: list[thresholds.Thresholds],
    priors: Priors,
    n_traits: Expr | None,
) -> None:
    summed: list[tuple[Expr, Share, str]] = [
        (subject, share, axes.scope)
        for axes, each in zip(all_axes, finished, strict=True)
        for subject, share in each.summed
    ]
    for number, (subject, share, scope) in enumerate(summed):
        if share.hierarchical and (
            share.parameter.startswith("d") or any(s.source != share.source for _, s, _ in summed)
        ):
            message = (
                "With `identify items`, a prior with a hyperparameter must be the one prior on "
                "all the difficulties."
            )
            raise priors.mistake(share, message)
        if number == 0:  # the sums run across blocks, so they count once
            believe_centred(priors, subject, share, n_traits or ONE, scope)
        else:
            priors.believe(subject, share, scope)
