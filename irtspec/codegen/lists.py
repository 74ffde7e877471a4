"""The data of `sparse_log_lik`: persons as lists of the table's rows, in bands of ability."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from irtspec.codegen.batches import Rows, by_weight, first_positions, windows
from irtspec.codegen.grid import Grid, posterior_masses
from irtspec.model.design import Design
from irtspec.model.responses import Floats, Ints, Responses

_LARGEST_BATCH = 4096
_END_SHARE = 0.005
"""Those furthest out at each end make one band, as every band costs a pass over the table."""


def _bands(place: Floats, members: Ints) -> Iterator[Ints]:
    """Each is about one posterior sd wide, so that one basis suits all in it."""
    own = place[members] + 0.25  # places are halves of a step, so none then lies on a border
    band = np.floor(own.clip(*np.quantile(own, [_END_SHARE, 1 - _END_SHARE])))
    for each in np.unique(band):
        within = members[band == each]
        yield from np.array_split(within, -(-len(within) // _LARGEST_BATCH))


def _principal_curves(log_masses: Floats) -> tuple[Floats, Floats]:
    """Nodes by terms, and terms by nodes, from points by persons by nodes.

    The curves are the principal components of the changes from the first point, weighted by
    where the persons lie. The last is the constant, which does not matter.
    """
    root = np.sqrt(np.exp(log_masses[0]).mean(axis=0) + 1e-10)[:, None]
    constant, others = np.hsplit(np.linalg.qr(root, mode="complete")[0], [1])
    changes = (log_masses[1:] - log_masses[0]).reshape(-1, len(root)) @ (others * root)
    basis = np.hstack([others @ np.linalg.eigh(changes.T @ changes)[1][:, ::-1], constant])
    return basis * root, (basis / root).T


class Lists:
    """The `chosen` rows. `item_row` has the row that each of the table's goes with; Stan adds the
    two first, so that a response is one entry."""

    def __init__(self, rows: Rows, chosen: Ints, item_row: Ints, in_chunks: bool) -> None:
        batches = [
            (weight, members)
            for weight, having in by_weight(rows, chosen)
            for members in (_bands(rows.place, having) if in_chunks else [having])
        ]
        self._members = [members for _, members in batches]
        order = np.concatenate([chosen[:0], *self._members])
        outcomes, amounts = rows.outcomes[order], rows.amounts[order]
        cells, used = np.nonzero(outcomes), np.nonzero(amounts)
        person = np.append(cells[0], used[0])
        entry = np.append(outcomes[cells], rows.amount_rows[used[1]])
        amount = np.append(np.ones(len(cells[0])), amounts[used])
        place = person * len(item_row) + entry
        kept = np.flatnonzero(~np.isin(place, place - entry + item_row[entry]))
        kept = kept[np.argsort(place[kept])]
        self._data: dict[str, Any] = {
            "n_table_rows": len(item_row),
            "item_row": item_row + 1,
            "n_listed": len(order),
            "listed_weight": np.array([weight for weight, _ in batches]),
            "n_entries": len(kept),
            "entry": entry[kept] + 1,
            "amount": amount[kept],
            "first_entry": first_positions(
                np.bincount(person[kept], minlength=len(order)).tolist()
            ),
            "n_listed_batches": len(self._members),
            "first_listed": first_positions(list(map(len, self._members))),
        }

    def data(self, grid: Grid, design: Design, persons: Responses) -> dict[str, Any]:
        """`persons` has the responses of every row."""
        from scipy.sparse import csr_array

        data, z = self._data, grid.nodes
        first, last = windows(self._members, grid, 1)
        shape = data["n_listed"], data["n_table_rows"]
        lists = csr_array((data["amount"], data["entry"] - 1, data["first_entry"] - 1), shape)
        n_terms = grid.centre.n_terms if grid.centre else len(z)
        linear_part = np.zeros((len(z), data["n_table_rows"]))
        bases, inverses, held = [np.zeros(0)], [np.zeros(0)], [np.zeros(0)]
        for batch, (start, end) in enumerate(pairwise(data["first_listed"] - 1)):
            window = slice(first[batch] - 1, last[batch])
            width = len(z[window])
            to_terms = from_terms = np.eye(width)
            rest = np.tile(np.eye(1, width), (end - start, 1))  # Stan's call leaves out node 1
            if grid.centre and n_terms < width:
                members = persons[self._members[batch]]
                masses = posterior_masses(design, members, grid.centre.points, z[window])
                to_terms, from_terms = _principal_curves(np.log(masses))
                held.append((np.log(masses[0]) @ to_terms[:, n_terms:]).ravel("F"))
                # The gradient at the centre is the posterior mass; this is the held terms' part.
                rest += (masses[0] - rest) @ (to_terms[:, n_terms:] @ from_terms[n_terms:]).T
            bases.append(to_terms.ravel("F"))
            inverses.append(from_terms.ravel("F"))
            linear_part[window] += data["listed_weight"][batch] * rest.T @ lists[start:end]
        return data | {
            "first_listed_node": first,
            "last_listed_node": last,
            "n_computed_terms": n_terms,
            "n_basis_cells": sum(map(len, bases)),
            "to_terms": np.concatenate(bases),
            "from_terms": np.concatenate(inverses),
            "n_held_terms": sum(map(len, held)),
            "held_terms": np.concatenate(held),
            "linear_part": linear_part.ravel(),
        }
