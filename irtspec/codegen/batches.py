"""The data of `marginal_log_lik`: similar persons in batches, with what they share set apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irtspec.codegen.grid import Grid
from irtspec.model.responses import Floats, Ints

_SMALLEST_BOOKLET = 40
_GROUPS_PER_STRATUM = 24
_SMALLEST_STRATUM = 400


def first_positions(lengths: list[int]) -> Ints:
    """The data of a `boundaries` variable."""
    return np.cumsum([1, *lengths])


def padded(matrices: list[NDArray[Any]]) -> NDArray[Any]:
    width = max(each.shape[1] for each in matrices)
    return np.vstack([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in matrices])


def _strata(group: Ints) -> Ints:
    """Each group in a batch costs a column, so many groups are first dealt into strata."""
    _, group = np.unique(group, return_inverse=True)
    n_groups = int(group.max()) + 1
    n_strata = min(n_groups // _GROUPS_PER_STRATUM, len(group) // _SMALLEST_STRATUM)
    strata: Ints = group * max(n_strata, 1) // n_groups
    return strata


def _members(
    counts: Ints, booklet: Ints, group: Ints, place: Floats, in_chunks: bool
) -> Iterator[tuple[int, Ints]]:
    """Stan's fused call takes no weights, so a row joins one batch for each bit of its count."""
    for bit in range(int(counts.max()).bit_length()):
        rows = np.flatnonzero(counts >> bit & 1)
        own = booklet[rows]
        own = np.where(np.bincount(own)[own] < _SMALLEST_BOOKLET, -1, own)
        for each in np.unique(own):
            members = rows[own == each]
            stratum = _strata(group[members])
            members = members[np.lexsort((place[members], stratum))]
            for part in np.split(members, np.bincount(stratum).cumsum()[:-1]):
                # Small batches have narrow windows, but each has a fixed cost.
                size = np.clip(5 * np.sqrt(len(part)), 64, 1024) if in_chunks else np.inf
                for batch in np.array_split(part, max(round(len(part) / size), 1)):
                    yield 2**bit, batch


class Batches:
    """`outcomes` has each row's rows of the table, where 0 is none, and `amounts` has the
    multiples of the table's `amount_rows` that each adds. Rows are sorted by `place` in theta."""

    def __init__(
        self,
        outcomes: Ints,
        amounts: Floats,
        amount_rows: Ints,
        counts: Ints,
        group: Ints,
        place: Floats,
        booklet: Ints,
        linear_rows: Ints,
        in_chunks: bool,
    ) -> None:
        weights, self._members = zip(
            *_members(counts, booklet, group, place, in_chunks), strict=True
        )
        self.order = np.concatenate(self._members)
        """The row of the data that each row of x is."""
        xs, shared, added = [], [], []
        for members in self._members:
            own = outcomes[members]
            n_having = np.bincount(own.ravel())
            n_having[0] = 0
            varying = np.flatnonzero((n_having > 0) & (n_having < len(members)))
            has = np.zeros((len(members), len(n_having)), np.int8)
            np.put_along_axis(has, own, 1, axis=1)
            x: NDArray[Any] = has[:, varying]
            used = amounts[members].any(axis=0)
            if used.any():
                x = np.hstack([x, amounts[members][:, used]])
            blank = [0] * (x.shape[1] == 0)  # Stan's call needs a column
            xs.append(np.pad(x, ((0, 0), (0, len(blank)))))
            shared.append(np.flatnonzero(n_having == len(members)))
            added.append(np.array([*varying, *amount_rows[used], *blank]))
        x = padded(xs)
        self._data = {
            "n_rows": len(x),
            "batch_width": x.shape[1],
            "x": x,
            "x_total": np.concatenate([each.sum(axis=0) for each in xs]),
            "n_batches": len(xs),
            "batch_weight": np.array(weights),
            "first_row": first_positions(list(map(len, xs))),
            "n_shared": sum(map(len, shared)),
            "first_shared": first_positions(list(map(len, shared))),
            "shared": np.concatenate(shared) + 1,
            "n_columns": sum(map(len, added)),
            "first_column": first_positions(list(map(len, added))),
            "is_linear": np.array([np.isin(each, linear_rows).all() for each in added], int),
            "added": np.concatenate(added) + 1,
        }

    def data(self, grid: Grid | None, n_tables: int) -> dict[str, Any]:
        """`n_tables` stand side by side, each with the grid's nodes or else with one."""
        width = n_tables * (len(grid.nodes) if grid else 1)
        first, last = np.zeros(len(self._members), int), np.full(len(self._members), width - 1)
        if grid and grid.windows is not None:
            nodes = grid.nodes
            ends = [(grid.windows[m, 0].min(), grid.windows[m, 1].max()) for m in self._members]
            low, high = np.rint((np.array(ends).T - nodes[0]) / grid.spacing).astype(int)
            first = np.clip(low, 0, len(nodes) - 2)
            last = np.clip(high, first + 1, len(nodes) - 1)
        return self._data | {"first_node": first + 1, "last_node": last + 1}
