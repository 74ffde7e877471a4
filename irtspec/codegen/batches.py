"""The data of `marginal_log_lik`: similar persons in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irtspec.codegen.grid import Grid
from irtspec.model.responses import Floats, Ints

_SMALLEST_BOOKLET = 40
_GROUPS_PER_STRATUM = 24
_SMALLEST_STRATUM = 400
_WORD_BITS = 30


def first_positions(lengths: list[int]) -> Ints:
    """The data of a `boundaries` variable."""
    return np.cumsum([1, *lengths])


def padded(matrices: list[NDArray[Any]]) -> NDArray[Any]:
    width = max(each.shape[1] for each in matrices)
    return np.vstack([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in matrices])


def _packed(cells: NDArray[Any]) -> dict[str, Any]:
    """The arguments of `unpacked.stan`."""
    is_one = cells == 1
    place = np.flatnonzero(~is_one & (cells != 0))
    bits = np.pad(is_one, (0, -len(cells) % _WORD_BITS)).reshape(-1, _WORD_BITS)
    words = np.packbits(bits, axis=1, bitorder="little").view("<u4").ravel()
    return {
        "n_x_words": len(words),
        "x_word": words,
        "n_x_amounts": len(place),
        "x_place": place + 1,
        "x_amount": cells[place],
    }


def _strata(group: Ints) -> Ints:
    """Each group in a batch costs a column, so many groups are first dealt into strata."""
    _, group = np.unique(group, return_inverse=True)
    n_groups = int(group.max()) + 1
    n_strata = min(n_groups // _GROUPS_PER_STRATUM, len(group) // _SMALLEST_STRATUM)
    strata: Ints = group * max(n_strata, 1) // n_groups
    return strata


@dataclass(frozen=True)
class Rows:
    """Persons, once like ones are merged."""

    outcomes: Ints
    """Each one's rows of the table, where 0 is none."""
    amounts: Floats
    """The multiples of the table's `amount_rows` that each adds."""
    amount_rows: Ints
    counts: Ints
    group: Ints
    booklet: Ints
    place: Floats
    """Roughly, in steps of the grid."""

    @property
    def is_rare(self) -> NDArray[np.bool_]:
        """Whether too few share each one's booklet to make a batch."""
        return np.bincount(self.booklet)[self.booklet] < _SMALLEST_BOOKLET

    def chunks(self, members: Ints, in_chunks: bool) -> list[Ints]:
        # Small batches have narrow windows, but each has a fixed cost.
        size = np.clip(5 * np.sqrt(len(members)), 64, 1024) if in_chunks else np.inf
        in_order = members[np.argsort(self.place[members], kind="stable")]
        return np.array_split(in_order, max(round(len(members) / size), 1))


def by_weight(rows: Rows, chosen: Ints) -> Iterator[tuple[int, Ints]]:
    """Stan's fused call takes no weights, so a row joins one batch for each bit of its count."""
    counts = rows.counts[chosen]
    for bit in range(int(counts.max(initial=0)).bit_length()):
        if len(having := chosen[counts >> bit & 1 > 0]):
            yield 2**bit, having


def _members(rows: Rows, chosen: Ints, in_chunks: bool) -> Iterator[tuple[int, Ints]]:
    for weight, having in by_weight(rows, chosen):
        booklet = rows.booklet[having]
        booklet = np.where(np.bincount(booklet)[booklet] < _SMALLEST_BOOKLET, -1, booklet)
        for each in np.unique(booklet):
            members = having[booklet == each]
            stratum = _strata(rows.group[members])
            for own in np.unique(stratum):
                for batch in rows.chunks(members[stratum == own], in_chunks):
                    yield weight, batch


def windows(members: Sequence[Ints], grid: Grid | None, n_tables: int) -> tuple[Ints, Ints]:
    """Each batch's first and last node, from 1. `n_tables` stand side by side."""
    if grid is None or grid.windows is None or not members:
        width = n_tables * (len(grid.nodes) if grid else 1)
        return np.ones(len(members), int), np.full(len(members), width)
    nodes = grid.nodes
    ends = [(grid.windows[each, 0].min(), grid.windows[each, 1].max()) for each in members]
    low, high = np.rint((np.array(ends).T - nodes[0]) / grid.spacing).astype(int)
    first = np.clip(low, 0, len(nodes) - 2)
    return first + 1, np.clip(high, first + 1, len(nodes) - 1) + 1


class Batches:
    """The `chosen` rows, with what each batch shares set apart, and a matrix for the rest."""

    def __init__(self, rows: Rows, chosen: Ints, linear_rows: Ints, in_chunks: bool) -> None:
        weights, self._members = zip(*_members(rows, chosen, in_chunks), strict=True)
        self.order = np.concatenate(self._members)
        """The row of the data that each row of x is."""
        xs, shared, added = [], [], []
        for members in self._members:
            own = rows.outcomes[members]
            n_having = np.bincount(own.ravel())
            n_having[0] = 0
            varying = np.flatnonzero((n_having > 0) & (n_having < len(members)))
            has = np.zeros((len(members), len(n_having)), np.int8)
            np.put_along_axis(has, own, 1, axis=1)
            x: NDArray[Any] = has[:, varying]
            used = rows.amounts[members].any(axis=0)
            if used.any():
                x = np.hstack([x, rows.amounts[members][:, used]])
            blank = [0] * (x.shape[1] == 0)  # Stan's call needs a column
            xs.append(np.pad(x, ((0, 0), (0, len(blank)))))
            shared.append(np.flatnonzero(n_having == len(members)))
            added.append(np.array([*varying, *rows.amount_rows[used], *blank]))
        x = padded(xs)
        self._data = {
            "n_rows": len(x),
            "batch_width": x.shape[1],
            **_packed(x.ravel()),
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
        first, last = windows(self._members, grid, n_tables)
        return self._data | {"first_node": first, "last_node": last}
