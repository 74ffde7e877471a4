"""A design of ordinary shape, so that a spec can be compiled and explained without data."""

from dataclasses import replace
from itertools import cycle

from irtspec.model.design import SINGLE_TRAIT, Covariate, Design, Factor, Item, Version
from irtspec.model.families import FAMILIES
from irtspec.model.person_terms import level_term, regression_effects
from irtspec.model.resolve import needs_marginal
from irtspec.model.versions import with_versions
from irtspec.spec import ir
from irtspec.spec.selection import SelectionError, select, spelt_out

_N_PERSONS = 1000
_ITEMS_PER_SET = 4
_NO_SLOPE = {name for name, family in FAMILIES.items() if family.slopes in ("unit", "common")}


def _names(term: ir.ItemSets | None, stem: str, assumed: int) -> tuple[str, ...]:
    if term is None:
        return ()
    listed = tuple(dict.fromkeys(each.label for each in term.sets))
    return listed or tuple(f"{stem}{number}" for number in range(1, assumed + 1))


def _overlap(sets: tuple[ir.Labelled, ...]) -> bool:
    """Whether some item is in two of the sets, as far as their text shows."""
    names: dict[str, None] = {}
    for pick in (pick for each in sets for pick in each.items.picks):
        match pick:
            case ir.ByName(name=name) | ir.ByGlob(pattern=name):
                names[name] = None
            case ir.ByRange():
                names |= dict.fromkeys(spelt_out(pick))
    ordered = sorted(names, key=lambda name: (name.rstrip("0123456789"), len(name), name))
    try:
        chosen = [name for each in sets for name in select(each.items, ordered, {})]
    except SelectionError:  # it takes the data to tell
        return False
    return len(chosen) > len(set(chosen))


def _factor(name: str, n_levels: int) -> Factor:
    levels = tuple(f"{name}{number}" for number in range(1, n_levels + 1))
    return Factor(name, levels, (_N_PERSONS // n_levels,) * n_levels)


def typical_design(spec: ir.Spec, plan: str = "auto") -> Design:
    # Traits from an attribute could be any number. The program for three serves them all.
    n_traits = 2 if plan == "marginal" or needs_marginal(spec) else 3
    traits = _names(spec.one(ir.Dims), "trait", n_traits) or (SINGLE_TRAIT,)
    testlets = _names(spec.one(ir.Testlet), "testlet", 5)
    specifics = _names(spec.one(ir.Bifactor), "specific", 3)
    # Each testlet and specific trait gets a few items, and as many again stand alone.
    sets: list[tuple[int | None, int | None]] = [(t, None) for t in range(len(testlets))]
    sets += [(None, s) for s in range(len(specifics))]
    places = [each for each in sets for _ in range(_ITEMS_PER_SET)]
    places += [(None, None)] * max(_ITEMS_PER_SET * len(traits), 20 - len(places))
    items: list[Item] = []
    trait_of = cycle(range(len(traits)))
    for block, clause in enumerate(spec.families):
        family = FAMILIES[clause.name]
        n = {"none": 0, "single": 2}.get(family.thresholds, 4)
        item = Item(
            "",
            block,
            tuple(map(str, range(n))),
            (_N_PERSONS // max(n, 1),) * n,
            tuple((k - (n - 1) / 2) / n for k in range(n)),
        )
        for testlet, specific in places:
            name, trait = f"item{len(items) + 1}", (next(trait_of),)
            items.append(replace(item, name=name, traits=trait, testlet=testlet, specific=specific))
    if (dims := spec.one(ir.Dims)) and len(traits) > 1 and _overlap(dims.sets):
        items[-1] = replace(items[-1], name="An item", traits=(0, 1))
    multigroup, lltm = level_term(spec), spec.one(ir.Lltm)
    features = _covariates(lltm.effects if lltm else ())
    items = [replace(item, features=(0.0,) * len(features)) for item in items]
    design = Design(
        _N_PERSONS,
        tuple(items),
        traits,
        testlets,
        specifics,
        _factor(multigroup.column, 2) if multigroup else None,
        tuple(_factor(column, 25) for term in spec.every(ir.Group) for column in term.columns),
        _covariates(regression_effects(spec)),
        assumed=True,
        features=features,
    )
    return _with_typical_versions(spec, design, n_traits)


def _covariates(effects: tuple[tuple[ir.Predictor, ...], ...]) -> tuple[Covariate, ...]:
    return tuple(
        Covariate(tuple((part.column, None) for part in effect), 0.0, 1.0) for effect in effects
    )


def _with_typical_versions(spec: ir.Spec, design: Design, n_occasions: int) -> Design:
    dif, occasion, facets = spec.one(ir.Dif), spec.one(ir.Occasion), spec.every(ir.Facet)
    if not (dif or occasion or facets):
        return design
    items = sorted(range(len(design.items)), key=lambda j: design.items[j].traits)
    if dif and dif.items:  # which families they belong to takes the data to tell
        items = [
            j for j in items if spec.families[design.items[j].block].name not in _NO_SLOPE
        ] or items
    design = replace(
        design,
        occasions=_factor(occasion.column, n_occasions) if occasion else None,
        facets=tuple(_factor(term.column, 2) for term in facets),
        dif=_factor(dif.column, 2) if dif else None,
        shifted=tuple((item, 1) for item in items if dif),
    )
    versions = (
        Version(item, wave, (rater,) * len(facets), level)
        for item in range(len(design.items))
        for wave in range(n_occasions if occasion else 1)
        for rater in range(1 + bool(facets))
        for level in range(1 + bool(dif))
    )
    return with_versions(design, versions)
