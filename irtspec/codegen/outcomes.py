"""Responses as the rows of the Stan program's table that add up to their log probability."""

from dataclasses import replace
from typing import Any

import numpy as np

from irtspec.codegen.batches import first_positions, padded
from irtspec.model.design import Design
from irtspec.model.resolve import Model
from irtspec.model.responses import MISSING, Floats, Ints, Responses, distinct_rows


def item_sets(design: Design) -> dict[tuple[int, int | None], list[int]]:
    """The items of each trait and testlet, in order."""
    sets: dict[tuple[int, int | None], list[int]] = {}
    for j, item in enumerate(design.items):
        sets.setdefault((item.traits[0], item.testlet), []).append(j)
    return dict(sorted(sets.items(), key=lambda each: (each[0][0], each[0][1] or 0)))


def standing_in(design: Design, responses: Responses) -> Responses:
    """Each person's sum score on each set of items, spent on the first items that they answered."""
    highest = np.array([len(item.categories) - 1 for item in design.items], np.int8)
    y = responses.y.copy()
    for items in item_sets(design).values():
        left = np.maximum(y[:, items], 0).sum(axis=1)
        for j in items:
            answered = y[:, j] != MISSING
            spent = np.minimum(left, highest[j]) * answered
            y[:, j] = np.where(answered, spent, MISSING)
            left -= spent
    return replace(responses, y=y)


def step_counts(model: Model, y: Ints, weights: Floats | None) -> list[Ints]:
    """For each block, how often each step's category was chosen."""
    return [
        np.concatenate(
            [
                np.bincount(y[:, j] + 1, weights, minlength=n_steps + 2)[2:]
                for j, n_steps in zip(block.axes.members, block.axes.step_counts, strict=True)
            ]
        )
        for block in model.blocks
    ]


def _category_rows(model: Model) -> tuple[Ints, int]:
    """Items by categories, from 0. The last column, which `MISSING` picks, holds `MISSING`."""
    design = model.design
    rows = np.full((len(design.items), max(len(i.categories) for i in design.items) + 1), MISSING)
    before = 0
    for block in model.blocks:
        axes = block.axes
        rows[axes.members, 0] = before + np.arange(len(axes.members))
        item, number = np.array(axes.steps).T
        rows[item + axes.members[0], number] = before + len(axes.members) + np.arange(len(item))
        before += len(axes.members) + len(item)
    return rows.astype(np.int32), before


class Outcomes:
    """`rows` has each person's rows of the table, from 0; `data` lists any patterns for Stan."""

    def __init__(self, model: Model, y: Ints) -> None:
        lookup, n_categories = _category_rows(model)

        def categories(y: Ints, items: list[int]) -> Ints:
            """A response has its item's row, and above the lowest category its step's too."""
            steps = lookup[items, np.where(y > 0, y, MISSING)]
            return np.hstack([lookup[items, np.minimum(y, 0)], steps])

        two_traits = model.population.n_traits is not None
        sets = item_sets(model.design)
        alone = [] if two_traits else sets.pop((0, None), [])
        before = 0 if two_traits else 1 + n_categories
        columns, patterns, occurring = [categories(y[:, alone], alone) + 1], [], []
        for items in sets.values():
            first, kind = distinct_rows(y[:, items])
            own = categories(y[first][:, items], items)
            # Some category is listed even where nobody answered, so that no matrix is empty.
            occurring.append(np.union1d(own[own != MISSING], lookup[items[0], :1]))
            pattern = np.zeros((len(own), len(occurring[-1])), np.int8)
            row, column = np.nonzero(own != MISSING)
            pattern[row, np.searchsorted(occurring[-1], own[row, column])] = 1
            patterns.append(pattern)
            columns.append(before + kind[:, None])
            before += len(first)
        self.rows: Ints = np.hstack(columns, dtype=np.int32)
        self.n_table_rows = before
        self.item_row = np.zeros(1 + n_categories, int)
        """For a step's row, that of its item's lowest category; for any other, 0."""
        self.item_row[lookup[:, 1:] + 1] = lookup[:, :1] + 1
        self.item_row[0] = 0
        self.data: dict[str, Any] = {"n_units": self.rows.shape[1]}
        if patterns:
            pattern = padded(patterns)
            self.data |= {
                "n_patterns": len(pattern),
                "pattern_width": pattern.shape[1],
                "pattern": pattern,
                "first_pattern": first_positions(list(map(len, patterns))),
                "n_set_outcomes": sum(map(len, occurring)),
                "first_set_outcome": first_positions(list(map(len, occurring))),
                "set_outcome": np.concatenate(occurring) + 1,
            }
