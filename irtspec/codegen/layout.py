"""Which rows of the table each person adds up, with node weights and tilts, and in what batches."""

from typing import Any

import numpy as np

from irtspec.codegen.batches import Batches, Rows
from irtspec.codegen.grid import Grid
from irtspec.codegen.lists import Lists
from irtspec.codegen.marginal import is_by_rows
from irtspec.codegen.outcomes import Outcomes
from irtspec.codegen.plan import BOOKLET_BATCHES, PERSON_CHUNKS, SPARSE_ROWS, WEIGHTED_SCORES, Plan
from irtspec.model.responses import Floats, Ints, Responses, distinct_rows


def _booklets(plan: Plan, persons: Responses) -> Ints:
    """Who answered the same items. A testlet is one outcome, whatever was left out."""
    alone = [item.testlet is None for item in plan.model.design.items]
    if BOOKLET_BATCHES not in plan.rules or not any(alone):
        return np.zeros(len(persons), int)
    return distinct_rows(persons.answered[:, alone])[1]


class Layout:
    """`persons` stand for `counts` each, and come first in `outcomes`."""

    def __init__(
        self, plan: Plan, persons: Responses, counts: Floats, outcomes: Outcomes, place: Floats
    ) -> None:
        model, design = plan.model, plan.model.design
        n_levels = len(design.multigroup.levels) if design.multigroup else 1
        n_covariates = len(design.covariates)
        first_effect = np.cumsum([n_covariates, *(len(each.levels) for each in design.groups)])
        # A tilt is an effect in a level: every coefficient in every level, and each group in
        # the levels where it has members.
        in_groups: Ints = (persons.groups + first_effect[:-1]) * n_levels + persons.level[:, None]
        tilts = np.union1d(np.arange(n_covariates * n_levels), in_groups)
        effect, level = np.divmod(tilts, n_levels)
        first_tilt = outcomes.n_table_rows + n_levels
        in_level = persons.level[:, None, None] == np.arange(n_levels)
        rows = Rows(
            np.column_stack(
                [
                    outcomes.rows[: len(persons)],
                    (outcomes.n_table_rows + persons.level).astype(np.int32),
                    (first_tilt + np.searchsorted(tilts, in_groups)).astype(np.int32),
                ]
            ),
            (persons.covariates[:, :, None] * in_level).reshape(len(persons), -1),
            first_tilt + np.arange(n_covariates * n_levels),
            np.ones(len(persons), int) if is_by_rows(model) else counts.astype(int),
            max(persons.groups.T, key=np.max, default=persons.level),
            _booklets(plan, persons),
            place,
        )
        in_chunks, listed = PERSON_CHUNKS in plan.rules, np.zeros(len(persons), bool)
        self._lists, self._design, self._persons = None, design, persons
        if SPARSE_ROWS in plan.rules:
            listed[1:] = rows.is_rare[1:]  # the fused call needs a row
            item_row = np.pad(
                outcomes.item_row, (0, first_tilt + len(tilts) - len(outcomes.item_row))
            )
            self._lists = Lists(rows, np.flatnonzero(listed), item_row, in_chunks)
        self.n_listed = int(listed.sum())
        linear = np.hstack(
            [0, np.flatnonzero(outcomes.item_row), first_tilt + np.arange(len(tilts))]
        )
        linear = linear[: None if WEIGHTED_SCORES in plan.rules else 0]
        self._dense = Batches(rows, np.flatnonzero(~listed), linear, in_chunks)
        self.order = self._dense.order
        self._n_tables = len(model.classes.names) if model.classes and not is_by_rows(model) else 1
        self._data = {"n_tilts": len(tilts), "tilt_effect": effect + 1, "tilt_level": level + 1}
        self._data["row_weight"] = counts[self.order]

    def data(self, grid: Grid | None) -> dict[str, Any]:
        lists = self._lists.data(grid, self._design, self._persons) if self._lists and grid else {}
        return self._data | self._dense.data(grid, self._n_tables) | lists
