"""The data and starting values of a generated program."""

from collections.abc import Sequence
from functools import cached_property
from math import comb, prod
from typing import Any

import numpy as np

from irtspec.codegen.batches import Batches, first_positions
from irtspec.codegen.centring import group_settings, pool_settings, rough_scores
from irtspec.codegen.grid import MOST_NODES, Grid, covering_grid, with_windows
from irtspec.codegen.linear_scores import linear_scores
from irtspec.codegen.lower import lower
from irtspec.codegen.marginal import is_by_rows
from irtspec.codegen.outcomes import Outcomes, standing_in, step_counts
from irtspec.codegen.plan import (
    BOOKLET_BATCHES,
    COLLAPSE_PATTERNS,
    NODE_WINDOWS,
    PERSON_CHUNKS,
    SUFFICIENT_SCORES,
    WEIGHTED_SCORES,
    WHITENED_LATENTS,
    Plan,
)
from irtspec.codegen.whitening import RAW
from irtspec.model.evaluate import evaluate
from irtspec.model.parameters import Parameters, parameters, reported_values
from irtspec.model.point_posterior import TrueScorePosterior
from irtspec.model.population import N_PERSONS
from irtspec.model.responses import MISSING, Floats, Ints, Responses, distinct_rows

Values = dict[str, Any]


class StanData:
    """`with_persons` turns on the program's `theta` and `log_lik`."""

    def __init__(self, plan: Plan, responses: Responses, with_persons: bool = False) -> None:
        self.plan, self.model, self.responses = plan, plan.model, responses
        self.program = lower(plan)
        self._with_persons = with_persons
        self._known = {"n_persons": len(responses), "with_persons": int(with_persons)}
        self._fixed: Values = self._known | self._persons() | group_settings(self.model, responses)
        self._fixed |= pool_settings(self.model, responses)
        self._batches: Batches | None = None
        rows = responses
        first: Ints = np.arange(len(responses))
        kind = first
        if SUFFICIENT_SCORES in plan.rules:
            rows = standing_in(self.model.design, responses)
            counts = (step_counts(self.model, each.y, each.weights) for each in (responses, rows))
            for block, real, stand_in in zip(self.model.blocks, *counts, strict=True):
                self._fixed[f"surplus{block.axes.suffix}"] = real - stand_in
        if COLLAPSE_PATTERNS in plan.rules:
            first, kind = distinct_rows(*rows.modelled)
        self._rows, self._persons_of_rows = rows[first], first
        self._counts = np.bincount(kind, responses.weights).astype(float)
        if self.model.is_ctt:
            scores = TrueScorePosterior(responses)
            self._fixed |= {"n_scores": scores.n_scores, "average": scores.average}
            self._fixed["squares"] = scores.squares
        elif plan.method == "joint":
            self._fixed |= self._by_item()
        if WHITENED_LATENTS in plan.rules:
            self._fixed |= linear_scores(self.model, responses, self._start)
        if self.model.fits_a_grid:
            self._add_outcomes()

    @cached_property
    def _start(self) -> Parameters:
        return parameters(self.model, reported_values(self.model, self._fixed))

    @property
    def n_rows(self) -> int:
        return len(self._rows)

    def _persons(self) -> Values:
        responses = self.responses
        groups = zip(self.model.population.groupings, responses.groups.T, strict=True)
        return {
            "level": responses.level + 1,
            "covariates": responses.covariates,
            "weight": responses.weights,
        } | {f"group{grouping.suffix}": group + 1 for grouping, group in groups}

    def _by_item(self) -> Values:
        values: Values = {}
        for block in self.model.blocks:
            axes = block.axes
            y = self.responses.y[:, axes.members].T
            item, person = np.nonzero(y != MISSING)
            order = np.lexsort((y[item, person], item))
            item, person = item[order], person[order]
            values |= {
                f"n_responses{axes.suffix}": len(item),
                f"first_response{axes.suffix}": first_positions(
                    np.bincount(item, minlength=len(y)).tolist()
                ),
                f"person{axes.suffix}": person + 1,
                f"y{axes.suffix}": y[item, person] + (not axes.one_step),
            }
        return values

    def _add_outcomes(self) -> None:
        fitted = self._rows.y if self.plan.method == "marginal" else self._rows.y[:1]
        scored = self.responses.y[: None if self._with_persons else 0]
        outcomes = Outcomes(self.model, np.vstack([fitted, scored]))
        self._row_outcomes, self._n_table_rows = outcomes.rows[: len(fitted)], outcomes.n_table_rows
        self._step_rows = outcomes.step_rows
        self._fixed |= outcomes.data | {"outcome": outcomes.rows[len(fitted) :] + 1}
        if self.model.population.n_traits:
            first, second = self._row_outcomes.T + 1
            self._fixed |= {"row_pattern_1": first, "row_pattern_2": second}
            self._fixed |= {"n_rows": len(fitted), "row_weight": self._counts}

    def _batched(self, place: Floats) -> Batches:
        """Add the table's rows for node weights and tilts to each row's outcomes."""
        design, rows = self.model.design, self._rows
        n_levels = len(design.multigroup.levels) if design.multigroup else 1
        n_covariates = len(design.covariates)
        first_effect = np.cumsum([n_covariates, *(len(each.levels) for each in design.groups)])
        # A tilt is an effect in a level: every coefficient in every level, and each group in
        # the levels where it has members.
        in_groups: Ints = (rows.groups + first_effect[:-1]) * n_levels + rows.level[:, None]
        tilts = np.union1d(np.arange(n_covariates * n_levels), in_groups)
        effect, level = np.divmod(tilts, n_levels)
        self._fixed |= {"n_tilts": len(tilts), "tilt_effect": effect + 1, "tilt_level": level + 1}
        first_tilt = self._n_table_rows + n_levels
        outcomes = np.column_stack(
            [
                self._row_outcomes,
                (self._n_table_rows + rows.level).astype(np.int32),
                (first_tilt + np.searchsorted(tilts, in_groups)).astype(np.int32),
            ]
        )
        amounts = rows.covariates[:, :, None] * (rows.level[:, None, None] == np.arange(n_levels))
        linear_rows = np.append(self._step_rows, first_tilt + np.arange(len(tilts)))
        batches = Batches(
            outcomes,
            amounts.reshape(len(rows), -1),
            first_tilt + np.arange(n_covariates * n_levels),
            np.ones(len(rows), int) if is_by_rows(self.model) else self._counts.astype(int),
            max(rows.groups.T, key=np.max, default=rows.level),
            place,
            self._booklets(),
            linear_rows if WEIGHTED_SCORES in self.plan.rules else linear_rows[:0],
            PERSON_CHUNKS in self.plan.rules,
        )
        self._fixed["row_weight"] = self._counts[batches.order]
        self._fixed["row_person"] = self._persons_of_rows[batches.order] + 1
        return batches

    def _booklets(self) -> Ints:
        """Which rows answered the same items. A testlet is one outcome, whatever was left out."""
        alone = [item.testlet is None for item in self.model.design.items]
        if BOOKLET_BATCHES not in self.plan.rules or not any(alone):
            return np.zeros(len(self._rows), int)
        return distinct_rows(self._rows.answered[:, alone])[1]

    @cached_property
    def first_grid(self) -> Grid:
        """From the starting values alone, with room for slopes and sds half as large again."""
        return covering_grid(self.model, self._rows, [self._start]).widened().scaled(0.7)

    def grid_for(self, draws: Sequence[Parameters]) -> Grid:
        """A grid that is exact at these draws. Persons are batched anew to suit it."""
        grid = covering_grid(self.model, self._rows, draws)
        if NODE_WINDOWS in self.plan.rules and grid.size <= MOST_NODES[1]:
            n_draws = int(np.clip(30_000 // len(self._rows), 3, len(draws)))
            grid = with_windows(grid, self.model, self._rows, self._counts, draws[:n_draws])
            assert grid.windows is not None
            self._batches = self._batched(grid.windows.mean(axis=1))
        return grid

    def values(self, grid: Grid | None = None) -> Values:
        """Just what the program declares, in its order."""
        known: Values = {}
        model = self.model
        if model.fits_a_grid and model.has_trait:
            grid = grid or self.first_grid
            known |= grid.data()
        if model.fits_a_grid and self.plan.method == "marginal" and not model.population.n_traits:
            self._batches = self._batches or self._batched(np.zeros(len(self._rows)))
            n_tables = len(model.classes.names) if model.classes and not is_by_rows(model) else 1
            known |= self._batches.data(grid, n_tables)
        known |= self._fixed
        return {variable.name: evaluate(variable, known) for variable in self.program.data}

    def starts(self, rng: np.random.Generator | None = None, scatter: float = 0.2) -> Values:
        """Starting values from classical statistics; `rng` scatters them."""
        starts: Values = {}
        for variable in self.program.parameters:
            if variable.value is None and variable.name not in self._fixed:
                starts[variable.name] = self._person_start(variable.name, variable.shape, rng)
                continue
            start = evaluate(variable, self._fixed)
            unbounded = variable.lower is None and variable.upper is None
            if rng and unbounded and variable.kind == "real":
                unit = 1 if variable.multiplier is None else evaluate(variable.multiplier, {})
                start = start + unit * rng.normal(0, scatter, np.shape(start))
            starts[variable.name] = start
        return starts

    def rough_variances(self) -> Floats:
        """Of each unconstrained parameter: large for a person's, small for a shared one."""
        n_answers, variances = self.responses.answered.sum(axis=0).mean(), []
        for variable in self.program.parameters:
            shape = [int(evaluate(each, self._known)) for each in variable.shape]
            size = comb(shape[0], 2) if variable.kind == "cholesky_factor_corr" else prod(shape)
            of_person = 1 if variable.name == RAW else 0.3
            variances.append(
                np.full(size, of_person if N_PERSONS in variable.shape else 6 / (n_answers + 10))
            )
        return np.concatenate(variances)

    def _person_start(
        self, name: str, shape: Sequence[Any], rng: np.random.Generator | None
    ) -> Floats:
        size = tuple(int(evaluate(each, self._known)) for each in shape)
        noise = (rng or np.random.default_rng(0)).normal(0, 1 if name == RAW else 0.6, size)
        if name != "trait":
            return noise
        scores = rough_scores(self.model, self.responses).reshape(size)
        if self.model.is_ctt:
            return self.model.design.score_mean + scores + noise * self.model.design.score_sd / 3
        return 0.8 * scores + noise
