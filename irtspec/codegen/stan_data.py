"""The data and starting values of a generated program."""

from collections.abc import Sequence
from functools import cached_property
from math import comb, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irtspec.codegen.batches import first_positions
from irtspec.codegen.bundles import bundle_data
from irtspec.codegen.centring import group_settings, pool_settings, rough_scores, taker_settings
from irtspec.codegen.grid import MOST_NODES, Grid, covering_grid, with_windows
from irtspec.codegen.layout import Layout
from irtspec.codegen.linear_scores import linear_scores
from irtspec.codegen.lower import lower
from irtspec.codegen.outcomes import Outcomes, standing_in, step_counts
from irtspec.codegen.plan import (
    COLLAPSE_PATTERNS,
    ITEM_BUNDLES,
    NODE_WINDOWS,
    SUFFICIENT_SCORES,
    WHITENED_LATENTS,
    Plan,
)
from irtspec.codegen.whitening import RAW
from irtspec.model.evaluate import evaluate
from irtspec.model.floating import LOG_UNIT, SHIFT
from irtspec.model.parameters import Parameters, parameters, reported_values
from irtspec.model.point_posterior import TrueScorePosterior
from irtspec.model.population import N_PERSONS
from irtspec.model.responses import MISSING, Floats, Ints, Responses, distinct_rows

Values = dict[str, Any]
_STANDARDISED = (RAW, LOG_UNIT, SHIFT)


class StanData:
    """`with_persons` turns on the program's `theta` and `log_lik`."""

    def __init__(self, plan: Plan, responses: Responses, with_persons: bool = False) -> None:
        self.plan, self.model, self.responses = plan, plan.model, responses
        self.program = lower(plan)
        self._with_persons = with_persons
        self._known = {"n_persons": len(responses), "with_persons": int(with_persons)}
        self._fixed: Values = self._known | self._persons() | group_settings(self.model, responses)
        self._fixed |= pool_settings(self.model, responses) | taker_settings(self.model, responses)
        self._layout: Layout | None = None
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

    @property
    def n_listed(self) -> int:
        """Of the rows, those that `sparse-rows` takes, once they are laid out."""
        return self._layout.n_listed if self._layout else 0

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
            if ITEM_BUNDLES in self.plan.rules and axes.family.kernel == "binary":
                values |= bundle_data(axes, y.T)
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
        self._outcomes = outcomes
        self._fixed |= outcomes.data | {"outcome": outcomes.rows[len(fitted) :] + 1}
        if self.model.population.n_traits:
            first, second = outcomes.rows[: len(fitted)].T + 1
            self._fixed |= {"row_pattern_1": first, "row_pattern_2": second}
            self._fixed |= {"n_rows": len(fitted), "row_weight": self._counts}

    def _laid_out(self, place: Floats) -> Layout:
        return Layout(self.plan, self._rows, self._counts, self._outcomes, place)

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
            self._layout = self._laid_out(grid.windows.mean(axis=1) / grid.spacing)
        return grid

    def values(self, grid: Grid | None = None) -> Values:
        """Just what the program declares, in its order."""
        known: Values = {}
        model = self.model
        if model.fits_a_grid and model.has_trait:
            grid = grid or self.first_grid
            known |= grid.data()
        if model.fits_a_grid and self.plan.method == "marginal" and not model.population.n_traits:
            self._layout = self._layout or self._laid_out(np.zeros(len(self._rows)))
            known |= self._layout.data(grid)
            known["row_person"] = self._persons_of_rows[self._layout.order] + 1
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

    def _unconstrained(self, values: Sequence[float]) -> NDArray[Any]:
        """From a value for each of the program's parameters to one for each of their elements."""
        sizes = []
        for variable in self.program.parameters:
            shape = [int(evaluate(each, self._known)) for each in variable.shape]
            is_correlation = variable.kind == "cholesky_factor_corr"
            sizes.append(comb(shape[0], 2) if is_correlation else prod(shape))
        return np.repeat(values, sizes)

    def is_person(self) -> NDArray[np.bool_]:
        """Whether each unconstrained parameter is one person's own."""
        return self._unconstrained([N_PERSONS in each.shape for each in self.program.parameters])

    def rough_variances(self) -> Floats:
        """Of each unconstrained parameter: large for a person's, small for a shared one."""
        answered = self.responses.answered.sum(axis=0)
        of_person = min(0.3, 4 * len(self.responses) / answered.sum())
        rough = np.where(self.is_person(), of_person, 6 / (answered.mean() + 10))
        is_standard = [each.name in _STANDARDISED for each in self.program.parameters]
        return np.where(self._unconstrained(is_standard), 1, rough)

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
