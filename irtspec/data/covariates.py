"""The design matrix of the latent regression."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from irtspec.data import cells, limits
from irtspec.data.column import EMPTY, Column
from irtspec.data.findings import Findings, counted, listing, shown
from irtspec.data.groups import labels_of, ordered_levels
from irtspec.data.layout import Layout, Persons, require_filled
from irtspec.data.table import first_text, not_a_number
from irtspec.errors import DataError
from irtspec.model.design import Covariate, Design, Factor
from irtspec.model.person_terms import regression_effects
from irtspec.model.responses import Floats, Ints
from irtspec.spec import ir
from irtspec.spec.printer import quote_name

Parts = tuple[tuple[str, str | None], ...]
DROPNA = "Fill it in, or leave such persons out with `regress(..., dropna=true)`."
COLLINEAR = 1e-10
"""The share of a column's variance that must be its own."""


def without_incomplete(spec: ir.Spec | None, layout: Layout, findings: Findings) -> Layout:
    """Drop the persons who lack a covariate, where `dropna` allows it."""
    terms = [term for term in spec.every(ir.Regress) if term.dropna] if spec else []
    names = {each.column for term in terms for effect in term.effects for each in effect}
    persons = layout.persons
    complete = np.ones(len(persons.ids), dtype=bool)
    for name in sorted(names):
        complete &= persons.by_person(layout.table[name]).codes != EMPTY
    if complete.all():
        return layout
    if not complete.any():
        raise DataError(f"Nobody in {layout.table.source} has all of {listing(sorted(names))}.")
    dropped = persons.ids[~complete]
    findings.note_each(f"Left out {counted(len(dropped), 'person')} lacking a covariate", dropped)
    return layout.keeping(complete[layout.person_of])


def bind_covariates(
    spec: ir.Spec, layout: Persons, design: Design, findings: Findings
) -> tuple[Design, Floats]:
    effects = regression_effects(spec)
    forced = {
        layout.table[each.column].name for effect in effects for each in effect if each.factor
    }
    named = [[layout.table[each.column].name for each in effect] for effect in effects]
    wanted = dict.fromkeys(name for effect in named for name in effect)
    columns: dict[str, Column] = {}
    levels: dict[str, list[str]] = {}
    for name in wanted:
        with findings.gathering():
            if name in forced or _is_factor(layout, name):
                column = labels_of(layout, name, DROPNA)
                levels[name] = ordered_levels(column)
            else:
                column = numbers_of(layout, name)
            if len(column.values) == 1:
                raise DataError(
                    f"{layout.table.source}, column {shown(name)}: everybody has "
                    f"{shown(column.values[0])}. Drop it from `regress`."
                )
            columns[name] = column
    if len(columns) < len(wanted) or not wanted:
        return design, np.empty((len(layout.ids), 0))
    for name, (first, *_) in levels.items():
        findings.note(f"{name} is a factor, whose levels are compared with {shown(first)}.")

    parts = design_columns(named, levels)
    limits.CELLS.enforce(len(parts) * len(layout.ids), "`regress`")
    matrix = np.column_stack([product_of(each, columns) for each in parts])
    if not (np.abs(matrix) <= limits.LARGEST_NUMBER).all():
        raise DataError("The covariates of `regress` are too large to work with. Rescale them.")
    centres, spreads = matrix.mean(axis=0), matrix.std(axis=0)
    covariates = tuple(map(Covariate, parts, centres.tolist(), spreads.tolist()))
    known = {name: tuple(each) for name, each in levels.items()}
    return replace(design, covariates=covariates, covariate_levels=known), matrix - centres


def _is_factor(layout: Persons, name: str) -> bool:
    column = layout.table[name]
    if column.levels or (column.value_labels and column.value_labels.keys() >= set(column.values)):
        return True
    # Numbers with a stray word among them are not a factor, but a mistake to report.
    are_numbers = [bool(cells.LIKE_A_NUMBER.fullmatch(value)) for value in column.values]
    return bool(2 * column.counts[are_numbers].sum() < column.counts.sum())


def numbers_of(layout: Persons, name: str) -> Column:
    """A column with a number for every person."""
    column = layout.by_person(layout.table[name])
    if (value := first_text(column)) is not None:
        raise DataError(
            f"{layout.person_place(column.first_row(value), column.name)}: {not_a_number(value)} "
            f"Mend or empty the cell, or write `factor({quote_name(name)})` if these are labels."
        )
    require_filled(column, layout.person_place, DROPNA)
    return column


def design_columns(
    effects: Sequence[Sequence[str]], levels: Mapping[str, list[str]]
) -> list[Parts]:
    """Treatment coding as in R: `age:gender` without `age` has a slope for every gender."""
    present = {frozenset(effect) for effect in effects} | {frozenset[str]()}
    columns: list[Parts] = []
    for effect in effects:
        # Among factors alone, every combination but the first is needed to span their means.
        choices = [
            [(name, level) for level in levels[name][frozenset(effect) - {name} in present :]]
            if name in levels
            else [(name, None)]
            for name in effect
        ]
        limits.COVARIATES.enforce(len(columns) + math.prod(map(len, choices)), "`regress`")
        combinations: list[Parts] = list(product(*choices))
        spans_the_mean = all(
            name in levels and len(choice) == len(levels[name])
            for name, choice in zip(effect, choices, strict=True)
        )
        columns += combinations[spans_the_mean:]
    return columns


def product_of(parts: Parts, columns: Mapping[str, Column]) -> Floats:
    """One column of the design matrix, before centring."""
    factors = []
    for name, level in parts:
        column = columns[name]
        if level is None:
            factors.append(column.spread(column.value_numbers, np.nan, float))
        else:
            key = cells.label_key(level)
            is_level = [cells.label_key(value) == key for value in column.values]
            factors.append(column.spread(is_level, np.nan, float))
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.prod(factors, axis=0))


def refuse_collinear(
    covariates: Sequence[Covariate], matrix: Floats, multigroup: Factor | None, level: Ints
) -> None:
    """Name the first column that the earlier ones, or the `multigroup` means, already explain."""
    names = [each.term + (f" ({each.level})" if each.level else "") for each in covariates]
    for name, each in zip(names, covariates, strict=True):
        if each.spread <= COLLINEAR * abs(each.centre) or each.spread < 1 / limits.LARGEST_NUMBER:
            raise DataError(
                f"The covariate {name} is the same for everybody. Drop it from `regress`."
            )
    standard = matrix / [each.spread for each in covariates]
    for at in range(len(names) if multigroup else 0):
        standard[:, at] -= (np.bincount(level, standard[:, at]) / np.bincount(level))[level]
    gram = standard.T @ standard / len(standard)
    for at, name in enumerate(names):
        weights = np.linalg.solve(gram[:at, :at], gram[:at, at])
        if gram[at, at] - weights @ gram[:at, at] < COLLINEAR:
            others = [names[other] for other in np.flatnonzero(np.abs(weights) > 1e-6)]
            raw = matrix[:, : at + 1] / [each.spread for each in covariates[: at + 1]]
            if multigroup and np.var(raw @ np.append(weights, -1)) > COLLINEAR:
                others.append(f"the levels of `multigroup({quote_name(multigroup.name)})`")
            raise DataError(
                f"The covariate {name} is collinear with {listing(others)}, so their effects "
                "cannot be told apart. Drop one of them."
            )


def refuse_saturated(groups: Sequence[Factor], members: Ints, matrix: Floats) -> None:
    """Covariates that can give every group its own mean leave nothing for the group effects."""
    for factor, member in zip(groups, members.T, strict=False):
        if len(factor.levels) - 1 > matrix.shape[1]:
            continue
        indicators = (member[:, None] == np.arange(len(factor.levels))).astype(float)
        indicators -= indicators.mean(axis=0)
        standard = matrix / matrix.std(axis=0)
        residual = indicators - standard @ np.linalg.lstsq(standard, indicators)[0]
        if residual.var(axis=0).max() < COLLINEAR:
            raise DataError(
                f"The covariates of `regress` tell all the levels of {factor.name} apart, so "
                "their group effects are not identified. Drop the `group` term, or a covariate."
            )
