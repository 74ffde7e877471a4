"""The rule `item-bundles`: binary items on the same latents, computed three at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from irtspec.codegen.batches import first_positions
from irtspec.codegen.joint import BUNDLE_LISTS, latent_columns
from irtspec.model.axes import Axes
from irtspec.model.responses import MISSING, Ints

_BUNDLE_SIZE = 3


def _bundles(axes: Axes, y: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Items, and the persons who answered just those of the few that were dealt together."""
    columns, alike = latent_columns(axes.design)[0], defaultdict(list)
    for item, member in enumerate(axes.members):
        alike[tuple(columns[member])].append(item)
    for items in alike.values():
        for few in np.array_split(items, -(-len(items) // _BUNDLE_SIZE)):
            bits = 1 << np.arange(len(few))
            answered = (y[:, few] != MISSING) @ bits
            for which in np.unique(answered[answered > 0]):
                yield few[which & bits > 0], np.flatnonzero(answered == which)


def bundle_data(axes: Axes, y: Ints) -> dict[str, Any]:
    """`y` has a column for each of the block's items."""
    items, persons = zip(*_bundles(axes, y), strict=True)
    first_link = first_positions(axes.loading_counts) - 1
    by_item = latent_columns(axes.design)[0]
    columns = [np.array(by_item[axes.members[own[0]]]) for own in items]
    links = [np.hstack([np.arange(*first_link[j : j + 2]) for j in own]) for own in items]
    patterns = (
        y[np.ix_(who, own)] @ (1 << np.arange(len(own)))
        for own, who in zip(items, persons, strict=True)
    )
    values = {"n_bundles": len(items), "bundle_pattern": np.concatenate([*patterns]) + 1}
    lists: tuple[Sequence[Ints], ...] = persons, items, links, columns
    for name, runs in zip(BUNDLE_LISTS, lists, strict=True):
        values |= {
            f"n_bundle_{name}s": sum(map(len, runs)),
            f"first_bundle_{name}": first_positions(list(map(len, runs))),
            f"bundle_{name}": np.concatenate(runs) + 1,
        }
    return {name + axes.suffix: value for name, value in values.items()}
