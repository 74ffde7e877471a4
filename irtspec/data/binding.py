"""Binding a table to a spec: from what the user has to the `Design` and `Responses` of a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irtspec.data import remarks
from irtspec.data.answers import AnswerSheet, NoAnswer
from irtspec.data.catalogue import Catalogue
from irtspec.data.coding import code_categories, code_scores
from irtspec.data.counts import repeated_by_count
from irtspec.data.covariates import (
    bind_covariates,
    refuse_collinear,
    refuse_saturated,
    without_incomplete,
)
from irtspec.data.direction import with_leanings
from irtspec.data.features import with_features
from irtspec.data.findings import Findings
from irtspec.data.groups import bind_groups, bind_multigroup
from irtspec.data.holding import with_held
from irtspec.data.item_sets import with_item_sets
from irtspec.data.layout import Layout, Persons, arrange, has_roles
from irtspec.data.linking import check_links, check_raters
from irtspec.data.reading import TableSource, read_table
from irtspec.data.table import Table
from irtspec.data.versions import Sittings, bind_contexts, versioned
from irtspec.data.weights import bind_weights
from irtspec.errors import DataError
from irtspec.model.design import Design, Factor
from irtspec.model.families import families_of
from irtspec.model.person_terms import level_term
from irtspec.model.refusals import refuse_for_scores
from irtspec.model.responses import Ints, Responses
from irtspec.spec import ir


@dataclass(frozen=True)
class Bound:
    design: Design
    responses: Responses
    notes: tuple[str, ...]
    """A plain sentence on each thing in the data that was dealt with."""
    sittings: Sittings


def bind(
    spec: ir.Spec, data: TableSource | None = None, itemdata: TableSource | None = None
) -> Bound:
    """Read, check and code the data. The arguments override the spec's `data` and `itemdata`."""
    refuse_for_scores(spec)
    is_ctt = spec.families[0].name == "ctt"
    table = _read(spec, spec.one(ir.Data), data, "the data")
    if table is None:
        raise DataError('There are no data: pass them, or add a line such as `data "exam.csv"`.')
    stated = spec.one(ir.Data)
    # Data given in place of the spec's own need not be counts too.
    if stated and stated.count and (data is None or table.get(stated.count)):
        table = repeated_by_count(table, _column(spec, stated, table, stated.count))
    item_table = _read(spec, spec.one(ir.Itemdata), itemdata, "the item table")
    findings = Findings()
    person_columns = {_column(spec, term, table, name) for term, name in spec.person_columns}
    layout = without_incomplete(spec, _arranged(spec, table, findings), findings)
    catalogue = Catalogue(spec, layout, item_table, person_columns, findings)

    sheet = AnswerSheet(layout, catalogue.blocks, NoAnswer.of(spec), findings)
    items, y = (code_scores if is_ctt else code_categories)(catalogue, sheet)
    del sheet
    design = with_item_sets(Design(len(layout.persons.ids), tuple(items)), catalogue)
    items_are_sound = not findings.problems
    design, responses = _with_persons(spec, layout.persons, design, y, findings)
    sittings = None
    with findings.gathering():
        design, sittings = bind_contexts(spec, layout, design, findings)
    if items_are_sound and sittings:
        rows, pooled_y = sittings.pooled(y)
        pooled = responses
        if layout.contexts:
            pooled = replace(responses[sittings.person[rows]], y=pooled_y)
        if not is_ctt:
            splits = _splits(spec, design, pooled.level, sittings.contexts[rows])
            counted = pooled.answered
            if pooled.weights is not None:
                counted &= pooled.weights[:, None] > 0
            check_links(design, counted, splits, findings)
        design = with_leanings(design, pooled, catalogue)
        with findings.gathering():
            design = with_held(with_features(design, catalogue), catalogue)
    catalogue.report_leftovers(person_columns)
    findings.stop_on_problems()
    assert sittings is not None
    design, y = versioned(design, sittings, y, catalogue)
    responses = replace(responses, y=y)
    check_raters(design, responses, findings)
    findings.stop_on_problems()

    remarks.note_persons(responses, findings)
    remarks.note_items(design.plain.items, pooled, findings)
    if is_ctt:
        design = replace(design, score_mean=float(np.nanmean(y)), score_sd=float(np.nanstd(y)))
    elif all(family.slopes not in ("category", "none") for family in families_of(spec)):
        remarks.note_extreme_scores(design.items, responses, findings)
    return Bound(design, responses, tuple(findings.notes), sittings)


def _splits(
    spec: ir.Spec, design: Design, level: Ints, contexts: Ints
) -> dict[str, tuple[Factor, Ints]]:
    terms = (level_term(spec), spec.one(ir.Dif), spec.one(ir.Occasion))
    factors = (design.multigroup, design.dif, design.occasions)
    splits = zip(terms, factors, (level, *contexts.T[:2]), strict=True)
    return {str(term): (factor, codes) for term, factor, codes in splits if factor}


def _read(
    spec: ir.Spec, statement: ir.Source | None, given: TableSource | None, called: str
) -> Table | None:
    if given is None and statement is not None:
        given = spec.file(statement)
    return None if given is None else read_table(given, statement, called)


def _column(spec: ir.Spec, part: ir.Node, table: Table, name: str) -> str:
    """The table's own spelling of a column that the spec names."""
    found = table.names.find(name)
    if found is None:
        raise spec.mistake(part, table.lacks(name), name)
    return found


def _arranged(spec: ir.Spec, table: Table, findings: Findings) -> Layout:
    stated_id, long = spec.one(ir.Id), spec.one(ir.Long)
    id_column = _column(spec, stated_id, table, stated_id.column) if stated_id else None
    roles = long_roles(spec)
    if long is not None:
        names = {_column(spec, long, table, n) for n in (roles.person, roles.item, roles.response)}
        if len(names) < 3:
            raise spec.mistake(long, "The person, item and response must be three columns.")
    return arrange(table, spec, roles if has_roles(table, roles) else None, id_column, findings)


def long_roles(spec: ir.Spec | None) -> ir.Long:
    """The columns that make a table long: the spec's, or else the Item Response Warehouse's."""
    roles = (spec and spec.one(ir.Long)) or ir.Long()
    stated_id = spec and spec.one(ir.Id)
    if stated_id and roles.person == ir.Long().person:
        return roles.model_copy(update={"person": stated_id.column})
    return roles


def _with_persons(
    spec: ir.Spec, layout: Persons, design: Design, y: NDArray[Any], findings: Findings
) -> tuple[Design, Responses]:
    """`y` is passed on as it is, and so may still have a row for each sitting."""
    groups, members = bind_groups(spec, layout, findings)
    design = replace(design, groups=tuple(groups))
    level: Ints = np.zeros(design.n_persons, dtype=np.intp)
    matrix, weights = np.empty((design.n_persons, 0)), None
    if weighting := spec.one(ir.Weights):
        with findings.gathering():
            weights = bind_weights(weighting, layout, findings)
    if term := level_term(spec):
        with findings.gathering():
            multigroup, level = bind_multigroup(term, layout, groups, members)
            design = replace(design, multigroup=multigroup)
    with findings.gathering():
        design, matrix = bind_covariates(spec, layout, design, findings)
        refuse_collinear(design.covariates, matrix, design.multigroup, level)
        refuse_saturated(design.groups, members, matrix)
    return design, Responses(layout.ids, y, level, members, matrix, weights)
