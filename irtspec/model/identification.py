"""One pass that fixes location, scale, sign and rotation, or refuses the model with the reason."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from irtspec.errors import SpecError
from irtspec.model.design import Design, Item
from irtspec.model.families import Family, families_of
from irtspec.model.person_terms import level_term, regression_effects
from irtspec.model.refusals import (
    has_sound_difficulties,
    refuse_meaningless,
    refuse_too_many_classes,
)
from irtspec.model.sources import kind_of
from irtspec.spec import ir


@dataclass(frozen=True)
class Identification:
    centre_items: bool
    free_origin: bool
    """Whether the scores themselves fix the origin, as under `ctt`."""
    free_mean: tuple[bool, ...]
    """For each trait: something else gives it an origin, so its mean is estimated."""
    free_sd: tuple[bool, ...]
    """For each of the design's latents: something else gives it a unit, so its sd is estimated."""
    unoriented: dict[int, list[int]]
    """By block, the latents whose sign that block must fix."""
    constraints: tuple[str, ...]
    """In words. They hold no names from the data, as they go into the Stan program."""


class _Pins(NamedTuple):
    """What the fixed item parameters settle about one latent."""

    location: bool
    scale: bool
    sign: bool


_LABELS = (
    "Class labels: the likelihood is the same under any order of the classes. Chains start from "
    "the best of several modes, and draws are then relabelled, with the largest class first."
)


def identify(spec: ir.Spec, whole: Design) -> Identification:
    design, families = whole.plain, list(families_of(spec))
    statement = spec.one(ir.Identify)
    centring = statement if statement is not None and statement.by == "items" else None
    refuse_meaningless(spec, design, families, centring)
    if spec.one(ir.Classes):
        refuse_too_many_classes(spec, design)
        return Identification(False, False, (False,), (False,), {}, (_LABELS,))
    is_ctt = families[0].kernel == "normal"
    on_latent = [
        [item for item in design.items if latent in design.loadings(item)]
        for latent in range(len(design.latents))
    ]
    if not is_ctt:
        _refuse_too_few_items(spec, design, families, on_latent)
    pins = [_pins(spec, design, latent, items) for latent, items in enumerate(on_latent)]
    unit_slopes = tuple(any(families[i.block].slopes == "unit" for i in on) for on in on_latent)
    unoriented: dict[int, list[int]] = {}
    for latent, items in enumerate(on_latent):
        either = all(item.signed or families[item.block].slopes == "category" for item in items)
        if either and not pins[latent].sign:
            unoriented.setdefault(items[0].block, []).append(latent)
    centre_items = centring is not None or (
        spec.one(ir.Mixture) is not None
        and statement is None
        and has_sound_difficulties(spec, design, families)
    )
    n_traits = len(design.traits)
    later = (True,) * (len(whole.traits) - n_traits)
    free_mean = tuple(is_ctt or each.location for each in pins[:n_traits])
    free_sd = tuple(unit or each.scale for unit, each in zip(unit_slopes, pins, strict=True))
    return Identification(
        centre_items,
        is_ctt,
        free_mean + later,
        free_sd[:n_traits] + later + free_sd[n_traits:],
        unoriented,
        _in_words(spec, families, centre_items, unit_slopes, pins),
    )


def _pins(spec: ir.Spec, design: Design, latent: int, items: list[Item]) -> _Pins:
    """An intercept does not change with the unit, so only difficulties can fix that."""
    values: dict[str, set[float]] = defaultdict(set)
    if design.assumed:
        for statement in spec.every(ir.Fix):
            values[kind_of(statement)].add(statement.value)
        if spec.one(ir.Anchor):
            return _Pins(True, True, True)
    for item in (each for each in items if any(each.counts)):
        loadings = design.loadings(item)
        for kind, fixed in item.fixed.items():
            if kind == "a":
                size = len(fixed) // len(loadings)
                fixed = fixed[size * loadings.index(latent) :][:size]
            elif item.traits != (latent,):
                continue
            values[kind] |= {each for each in fixed if each is not None}
    difficulties, has_slope = values["b"] | values["location"], any(values["a"])
    return _Pins(bool(difficulties or values["d"]), has_slope or len(difficulties) > 1, has_slope)


def _refuse_too_few_items(
    spec: ir.Spec, design: Design, families: list[Family], on_latent: list[list[Item]]
) -> None:
    for latent, items in enumerate(on_latent):
        name, is_trait = design.latents[latent], latent < len(design.traits)
        own = [item for item in items if len(item.traits) == 1 or not is_trait]
        # A set of dependent items counts once: only what sets share tells of the trait.
        units = {
            ("testlet", item.testlet)
            if item.testlet is not None
            else ("specific", item.specific)
            if item.specific is not None and is_trait
            else ("item", item.name)
            for item in own
        }
        if is_trait and len({item.specific for item in own} - {None}) == 1:
            units = units if any(item.specific is None for item in own) else {("specific", 0)}
        slopes_tied = all(families[item.block].slopes in ("unit", "common") for item in items)
        # Two sets alone fix only the product of their scales, unless one can fix its own.
        set_sizes = Counter(item.specific for item in own if item.specific is not None)
        has_others = is_trait and (len(design.traits) > 1 or max(set_sizes.values(), default=0) > 3)
        needed = 2 if slopes_tied or has_others else 3
        is_rated_twice = design.facets and any(kind == "item" for kind, _ in units)
        if len(units) >= needed or is_rated_twice:
            continue
        grouped = len(units) < len(own)
        sets = "specific traits" if design.specifics else "testlets"
        what = f"{sets} or separate items" if grouped else "items"
        if len(design.latents) == 1:
            message = (
                f"The trait is not identified: this model needs at least {needed} {what}, "
                f"and there {'is' if len(units) == 1 else 'are'} {len(units)}."
            )
            if grouped:
                raise spec.mistake(spec.every(ir.Testlet)[0], message)
            raise SpecError(message + (" Try rasch or pcm." if len(units) == 2 else ""))
        term = (is_trait and spec.one(ir.Dims)) or spec.every(ir.Bifactor)[0]
        raise spec.mistake(
            term,
            f"The trait {name!r} is not identified: it needs at least {needed} {what} of its own, "
            f"and has {len(units)}. Add items that measure only it, or drop the trait.",
        )


def _in_words(
    spec: ir.Spec,
    families: list[Family],
    centre_items: bool,
    unit_slopes: tuple[bool, ...],
    pins: list[_Pins],
) -> tuple[str, ...]:
    if families[0].kernel == "normal":
        return ("Location and scale: those of the scores, so theta's mean and sd are free.",)
    where = " in the reference level" if level_term(spec) else ""
    where += " on the first occasion" * bool(spec.one(ir.Occasion))
    where += " in each class" * bool(spec.one(ir.Mixture))
    free_sd = [unit or each.scale for unit, each in zip(unit_slopes, pins, strict=True)]
    setter = "slopes fixed at 1" if free_sd == list(unit_slopes) else "fixed item parameters"
    structured = spec.one(ir.Group) or regression_effects(spec)
    sd = "residual sd" if structured else "sd"
    each = "each trait" if len(free_sd) > 1 else "theta"
    words = [f"Location: {each} has mean 0{where}."]
    if centre_items:
        within = " within each class" * bool(spec.one(ir.Mixture))
        words = [f"Location: the difficulties sum to 0{within}, and the mean of {each} is free."]
    elif all(pin.location for pin in pins):
        words = [f"Location: fixed thresholds set the origin, and the mean of {each} is free."]
    elif any(pin.location for pin in pins):
        words = [f"Location: a trait has mean 0{where}, unless fixed thresholds set its origin."]
    if regression_effects(spec):
        words.append("Location: covariates are centred, so the origin is the average person.")
    if spec.one(ir.Group):
        words.append("Location: group effects have mean 0.")
    if all(free_sd):
        words.append(f"Scale: {setter} set the unit, and the {sd} of {each} is free.")
    elif any(free_sd):
        words.append(f"Scale: a trait has {sd} 1{where}, unless {setter} set its unit.")
    else:
        words.append(f"Scale: {each} has {sd} 1{where}.")
    if spec.one(ir.Signed) or any(family.slopes == "category" for family in families):
        words.append(
            "Sign: slopes are positive, but for signed and nrm items. If a trait has only those, "
            "together they must point the way that keyed or higher responses do."
        )
    else:
        words.append("Sign: slopes are positive.")
    if spec.one(ir.Dims):
        words.append("Rotation: each trait has items that load on no other trait.")
    if spec.one(ir.Bifactor):
        words.append("Rotation: specific traits have mean 0 and are independent of all others.")
    if spec.one(ir.Testlet):
        words.append("Testlets: their effects have mean 0 and are independent of all else.")
    if spec.one(ir.Occasion):
        words.append("Occasions: items keep their parameters, so later means and sds are free.")
    if spec.one(ir.Facet):
        words.append("Facets: the severities of each sum to 0.")
    if dif := spec.one(ir.Dif):
        words.append(
            "DIF: the other items have none, and so put the levels on one scale."
            if dif.items
            else "DIF: a level's shifts sum to 0 on each trait, so its mean takes what they share."
        )
    if spec.one(ir.Mixture):
        words.append(_LABELS)
    thresholds = {family.thresholds for family in families}
    if "nominal" in thresholds:
        words.append("Categories: an nrm item's slopes sum to 0, and so do its intercepts.")
    if "rating" in thresholds:
        words.append("Categories: the rating scale's tau sum to 0.")
    if any("u" in family.asymptotes for family in families):
        words.append("Asymptotes: u lies above c.")
    return tuple(words)
