"""The marginal plan in Stan: each person's traits are summed out on a grid."""

from collections.abc import Iterable
from functools import cached_property, reduce
from typing import NamedTuple

from irtspec.codegen import tree
from irtspec.codegen.persons import (
    LOG_LIK,
    N_SCORED,
    WITH_PERSONS,
    PersonTraits,
    for_each_person,
    theta_output,
)
from irtspec.codegen.plan import SPARSE_ROWS, SUFFICIENT_SCORES, Plan
from irtspec.codegen.tables import FITTING, SCORING, PatternSets, Table, stacked
from irtspec.codegen.tree import Assign, Comment, Declare, For, If, Statement, Target, local
from irtspec.model.expr import (
    ONE,
    ZERO,
    Expr,
    Span,
    Variable,
    boundaries,
    call,
    count,
    derived,
    positions,
)
from irtspec.model.population import N_PERSONS
from irtspec.model.resolve import Model
from irtspec.spec.ir import Weights

_N_ROWS = count("n_rows", "persons left to compute once like ones are merged")
_N_UNITS = count("n_units", "rows of the table for each person")
_OUTCOME = Variable(
    "outcome", "each person's rows of the table", "data", (N_SCORED, _N_UNITS), "int"
)


def _x_transposed() -> Variable:
    """Transposed, a batch is one stretch of memory."""
    width = count("batch_width", "the most columns that one batch has")
    n_words = count("n_x_words", "length of x_word")
    n_amounts = count("n_x_amounts", "cells of x that are neither 0 nor 1")
    cells = call(
        "unpacked",
        Variable("x_word", "the cells of x, row by row, as bits", "data", (n_words,), "int"),
        positions("x_place", "where those cells are", n_amounts),
        Variable("x_amount", "what they hold", "data", (n_amounts,)),
        width,
        _N_ROWS,
    )
    return derived("x_transposed", "where a person differs from the batch", cells, width, _N_ROWS)


def _batch_data() -> tuple[Variable, ...]:
    """In the order that `marginal_log_lik` takes them."""
    n_batches = count("n_batches", "batches of similar persons")
    n_shared = count("n_shared", "rows that batches share, in all")
    n_columns = count("n_columns", "columns of x, over all batches")
    return (
        _x_transposed(),
        Variable("x_total", "sum of each column in its batch", "data", (n_columns,), "row_vector"),
        Variable(
            "batch_weight", "persons that each of a batch's rows stands for", "data", (n_batches,)
        ),
        boundaries("first_row", "where each batch's rows of x start", n_batches),
        boundaries("first_shared", "where each batch's shared rows start", n_batches),
        positions("shared", "rows of the table that all of a batch have", n_shared),
        boundaries("first_column", "where each batch's columns start", n_batches),
        positions("added", "row of the table that each column adds", n_columns),
        positions("first_node", "start of each batch's window", n_batches),
        positions("last_node", "end of each batch's window", n_batches),
        Variable(
            "is_linear",
            "1 where all a batch's columns are linear in theta",
            "data",
            (n_batches,),
            "int",
        ),
    )


def _listed(table: Expr) -> Target:
    """The likelihood of the persons whom `sparse-rows` takes out of the batches."""
    n_listed = count(
        "n_listed", "persons whose rows of the table are listed, once like ones are merged"
    )
    n_batches = count("n_listed_batches", "batches of them")
    n_entries = count("n_entries", "length of their lists, in all")
    n_rows = count("n_table_rows", "rows of the table, with node weights and tilts")
    n_cells = count("n_basis_cells", "squared width of each window, summed")
    n_held = count("n_held_terms", "terms that are not computed, over all those persons")
    log_lik = call(
        "sparse_log_lik",
        table,
        positions("item_row", "for a step's row, that of its item; for any other, 1", n_rows),
        Variable("amount", "how much of its row each entry adds", "data", (n_entries,)),
        positions("entry", "rows of the table, person by person", n_entries),
        boundaries("first_entry", "where each person's entries start", n_listed),
        boundaries("first_listed", "where each batch's persons start", n_batches),
        Variable("listed_weight", "persons that each list stands for", "data", (n_batches,)),
        positions("first_listed_node", "start of each batch's window", n_batches),
        positions("last_listed_node", "end of each batch's window", n_batches),
        count("n_computed_terms", "the most terms to compute for a person"),
        Variable("to_terms", "each batch's matrix from nodes to terms", "data", (n_cells,)),
        Variable("from_terms", "and from terms back to nodes", "data", (n_cells,)),
        Variable("held_terms", "typical values of those not computed", "data", (n_held,)),
        Variable("linear_part", "a weight for each table cell", "data", (n_rows * FITTING.size,)),
    )
    return Target(log_lik)


def is_by_rows(model: Model) -> bool:
    """Stan's fused call takes no weights, and no term that differs by both person and class."""
    has_effects = bool(model.design.groups or model.design.covariates)
    return bool(model.spec.one(Weights) or (model.classes and has_effects))


class _PersonOutput(NamedTuple):
    for_all: list[Variable]
    for_each: list[Variable]
    log_lik: Expr
    draw: Expr | None


class GridIntegral:
    """The likelihood, and the persons' output, of a model that fits a grid.

    Everything is written for one class, and then copied for each if there are several.
    """

    def __init__(self, model: Model, persons: PersonTraits) -> None:
        self.model = model
        self.population = model.population
        self.persons = persons
        self.theta = theta_output(model.population)
        self._assigned: list[Variable] = []

    @cached_property
    def sets(self) -> PatternSets:
        return PatternSets(self.model)

    def _each(self, expr: Expr) -> list[Expr]:
        return self.model.classes.each(expr, self._assigned) if self.model.classes else [expr]

    def _for_classes(self, statements: Iterable[Statement]) -> list[Statement]:
        classes = self.model.classes
        return list(classes.expanded(statements, self._assigned) if classes else statements)

    def likelihood(self, plan: Plan) -> list[Statement]:
        table = Table(self.model, FITTING, self.sets)
        if self.population.n_traits:
            declarations, terms = self._two_traits(table)
        else:
            declarations, terms = self._one_trait(table, SPARSE_ROWS in plan.rules)
        unknown = " and ".join(
            ["class"] * bool(self.model.classes) + ["theta"] * self.model.has_trait
        )
        statements = [
            Comment(f"Likelihood, with each person's {unknown} summed out."),
            *self._for_classes((*map(Declare, table.declarations), *declarations)),
            *terms,
        ]
        if SUFFICIENT_SCORES in plan.rules:
            for block in self.model.blocks:
                surplus = Variable(
                    f"surplus{block.axes.suffix}",
                    "responses at each step, less those of the patterns that stand in for them",
                    "data",
                    (block.axes.n_steps,),
                )
                reason = "patterns with one sum score differ only in their intercepts"
                statements.append(Target(call("dot_product", surplus, block.intercept), reason))
        return statements

    def _one_trait(self, table: Table, sparse: bool) -> tuple[list[Statement], list[Statement]]:
        """Declarations for one class, and the terms of the density."""
        population, classes = self.population, self.model.classes
        declarations: list[Statement] = []
        weights = call("normal_log_weights", FITTING.standard, 0, 1)
        if not self.model.has_trait:
            weights = call("rep_row_vector", 0, 1)
        elif population.n_levels:
            level, shape = tree.counter("g"), (population.n_levels, FITTING.size)
            weights = local("log_weight", "log weight of each node, by level", None, *shape)
            self._assigned.append(weights)
            own = call(
                "normal_log_weights", table.theta, population.mean[level], population.sd[level]
            )
            declarations += [
                Declare(weights),
                For(level, ONE, population.n_levels, (Assign(weights[level], own),)),
            ]
        tilts = [] if self.persons.effect is ZERO else [self._tilt(table)]
        declarations += map(Declare, tilts)
        standardised = self.persons.effect / self.persons.sd
        x, x_total, batch_weight, *layout, is_linear = _batch_data()
        if is_by_rows(self.model):
            by_row = call("row_log_lik", stacked((table.outcomes, weights, *tilts)), x, *layout)
            if tilts:  # the part of the normal density that the tilt leaves out
                person = positions("row_person", "a person whom each row stands for", _N_ROWS)
                by_row -= call("square", standardised[person]) / 2
            return declarations, [self._over_rows(by_row)]
        whole = stacked((table.outcomes, weights, *tilts))
        if classes:  # their nodes stand side by side
            pairs = enumerate(zip(self._each(table.outcomes), self._each(weights), strict=True), 1)
            parts = (
                stacked((rows, own + call("log", classes.share[k]))) for k, (rows, own) in pairs
            )
            whole = reduce(lambda left, right: call("append_col", left, right), parts)
        reason = "the part of the normal density that the tilt leaves out"
        terms: list[Statement] = [
            Target(-call("dot_self", standardised) / 2, reason) for _ in tilts
        ]
        log_lik = call("marginal_log_lik", whole, x, x_total, batch_weight, *layout, is_linear)
        return declarations, [*terms, Target(log_lik), *([_listed(whole)] if sparse else [])]

    def _over_rows(self, log_lik: Expr) -> Target:
        if classes := self.model.classes:
            log_lik = call("sum_over_classes", call("array", *self._each(log_lik)), classes.share)
        row_weight = Variable("row_weight", "persons that each row stands for", "data", (_N_ROWS,))
        return Target(call("dot_product", row_weight, log_lik))

    def _tilt(self, table: Table) -> Variable:
        """A shift in a normal's mean adds a linear function of the node to its log weights."""
        population, size = self.population, FITTING.size
        effects = [population.coefficient] if population.coefficient else []
        effect = stacked((*effects, *(grouping.effect for grouping in population.groupings)))
        meaning = "what each coefficient and group effect adds to the log weights"
        n_tilts = count(
            "n_tilts", "coefficients and group effects, by level where there are levels"
        )
        if population.n_levels is None:
            return local("tilt", meaning, (effect / table.unit) @ FITTING.standard, n_tilts, size)
        which = positions("tilt_effect", "coefficient or group effect of each tilt", n_tilts)
        level = positions("tilt_level", "multigroup level of each tilt", n_tilts)
        rate = effect[which] / call("square", population.sd[level])
        tilt = rate @ table.theta - call("rep_matrix", rate * population.mean[level], size)
        return local("tilt", meaning, tilt, n_tilts, size)

    def _weights(self, table: Table) -> Variable:
        assert self.population.cholesky is not None
        weights = call("pair_weights", table.nodes.standard, self.population.cholesky[2, 1])
        return local(
            "weights", "weight of each pair of nodes", weights, table.nodes.size, table.nodes.size
        )

    def _pair_log_lik(self, table: Table, weights: Variable, first: Expr, second: Expr) -> Expr:
        return call("pair_log_lik", table.outcomes, weights, self.sets.first[2] - 1, first, second)

    def _two_traits(self, table: Table) -> tuple[list[Statement], list[Statement]]:
        weights = self._weights(table)
        first = positions("row_pattern_1", "each row's pattern on the first trait", _N_ROWS)
        second = positions("row_pattern_2", "and on the second", _N_ROWS)
        return [Declare(weights)], [
            self._over_rows(self._pair_log_lik(table, weights, first, second))
        ]

    def _pair_output(self, table: Table, person: Variable) -> _PersonOutput:
        weights = self._weights(table)
        first, second = (_OUTCOME[Span(), trait] for trait in (1, 2))
        log_lik = self._pair_log_lik(table, weights, first, second)
        by_person = local("pair_lik", "each person's log likelihood", log_lik, N_PERSONS)
        probs = (table.outcomes[_OUTCOME[person, trait]] for trait in (1, 2))
        mean, sd = (
            cells if cells.scalar else call("transpose", cells)
            for cells in (self.population.mean, self.population.sd)
        )
        draw = mean + sd * call("pair_rng", SCORING.standard, weights, *probs)
        return _PersonOutput([weights, by_person], [], by_person[person], draw)

    def _single_output(self, table: Table, person: Variable) -> _PersonOutput:
        if not self.model.has_trait:
            return _PersonOutput([], [], call("sum", table.outcomes[_OUTCOME[person]]), None)
        normal: list[Expr] = [self.persons.mean, self.persons.sd]
        by_person = [
            local(
                f"person_{name}",
                f"{name} of theta before any response",
                for_each_person(each),
                N_PERSONS,
            )
            for name, each in zip(("mean", "sd"), normal, strict=True)
            if self.persons.structured
        ]
        normal = [each[person] for each in by_person] or normal
        responses = call("rep_row_vector", 1, _N_UNITS) @ table.outcomes[_OUTCOME[person]]
        joint = local(
            "log_joint",
            "log density of this person's responses and each node",
            responses + call("normal_log_weights", table.theta, *normal),
            SCORING.size,
            kind="row_vector",
        )
        draw = call("grid_rng", table.theta, joint)
        return _PersonOutput(by_person, [joint], call("log_sum_exp", joint), draw)

    def output(self, sampled: Expr | None = None) -> list[Statement]:
        """`sampled` is the trait under the joint plan, which then needs no draw from the grid."""
        table, person = Table(self.model, SCORING, self.sets), tree.counter("n")
        build = self._pair_output if self.population.n_traits else self._single_output
        for_all, for_each, log_lik, draw = build(table, person)
        body = self._for_classes(map(Declare, (*table.declarations, *for_all)))
        loop = self._for_classes(map(Declare, for_each))
        outputs = [*[self.theta] * self.model.has_trait, LOG_LIK]
        if classes := self.model.classes:
            joint = call("log", classes.share) + call(
                "to_vector", call("array", *self._each(log_lik))
            )
            meaning = "log density of this person's responses and each class"
            by_class = local("by_class", meaning, joint, *classes.share.shape)
            meaning = "each person's probability of each class"
            outputs.append(local("membership", meaning, None, N_SCORED, *classes.share.shape))
            shares = call("transpose", call("softmax", by_class))
            loop += [Declare(by_class), Assign(outputs[-1][person], shares)]
            log_lik = call("log_sum_exp", by_class)
            draw = (
                draw and call("array", *self._each(draw))[call("categorical_logit_rng", by_class)]
            )
        loop.append(Assign(LOG_LIK[person], log_lik))
        if sampled is not None:
            body.append(Assign(self.theta, sampled))
        elif draw:
            loop.append(Assign(self.theta[person], draw))
        body.append(For(person, ONE, N_PERSONS, tuple(loop)))
        return [*map(Declare, outputs), If(WITH_PERSONS, tuple(body))]
