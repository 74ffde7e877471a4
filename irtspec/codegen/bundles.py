"""The rule `item-bundles`: binary items on the same latents, computed three at a time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from irtspec.codegen.batches import first_positions
from irtspec.codegen.joint import BUNDLE_SIZE, latent_columns
from irtspec.model.axes import Axes
from irtspec.model.responses import MISSING, Ints


def _bundles(axes: Axes, y: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Items, and the persons who answered just those of the few that were dealt together."""
    columns, alike = latent_columns(axes.design)[0], defaultdict(list)
    for item, member in enumerate(axes.members):
        alike[tuple(columns[member])].append(item)
    for items in alike.values():
        for few in np.array_split(items, -(-len(items) // BUNDLE_SIZE)):
            bits = 1 << np.arange(len(few))
            answered = (y[:, few] != MISSING) @ bits
            for which in np.unique(answered[answered > 0]):
                yield few[which & bits > 0], np.flatnonzero(answered == which)


def bundle_data(axes: Axes, y: Ints) -> dict[str, Any]:
    """`y` has a column for each of the block's items."""
    items, persons = zip(*_bundles(axes, y), strict=True)
    first_link = first_positions(axes.loading_counts)
    links = [np.hstack([np.arange(*first_link[j : j + 2]) for j in own]) for own in items]
    patterns = (
        y[np.ix_(who, own)] @ (1 << np.arange(len(own)))
        for own, who in zip(items, persons, strict=True)
    )
    values = {"n_bundles": len(items), "bundle_pattern": np.concatenate([*patterns]) + 1}
    for name, runs, base in (("item", items, 1), ("link", links, 0), ("person", persons, 1)):
        values |= {
            f"n_bundle_{name}s": sum(map(len, runs)),
            f"first_bundle_{name}": first_positions(list(map(len, runs))),
            f"bundle_{name}": np.concatenate(runs) + base,
        }
    return {name + axes.suffix: value for name, value in values.items()}
