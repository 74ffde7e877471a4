"""The cases on which irtspec meets its peers, and their data in the form that every peer reads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import irtspec as irt
from irtspec.data import bind

SPECS = Path(__file__).parents[2] / "specs"
SEED = 1
_TEST_LENGTH = 30


def example(name):
    """The model and priors of a file in specs/, without its data and item listing."""
    lines = str(irt.read(SPECS / f"{name}.irt")).splitlines()
    return irt.parse("\n".join(x for x in lines if not x.startswith(("data ", "itemdata "))))


def booklets(y, a, d, rng):
    """Blocks of ten items; each booklet has three that follow one another."""
    block = np.arange(y.shape[1]) // 10
    booklet = rng.integers(block.max() + 1, size=(len(y), 1))
    return (block - booklet) % (block.max() + 1) < _TEST_LENGTH // 10


def adaptive(y, a, d, rng):
    """Each next item is one whose difficulty is near the person's estimate so far."""
    nodes, persons = np.linspace(-4, 4, 41), np.arange(len(y))
    seen, mass = np.zeros(y.shape, bool), np.tile(np.exp(-(nodes**2) / 2), (len(y), 1))
    for _ in range(_TEST_LENGTH):
        aim = mass @ nodes / mass.sum(axis=1) + rng.normal(0, 0.7, len(y))
        distance = np.abs(aim[:, None] + d / a) + rng.random(y.shape) / 2
        item = np.where(seen, np.inf, distance).argmin(axis=1)
        seen[persons, item] = True
        right = 1 / (1 + np.exp(-a[item, None] * nodes - d[item, None]))
        mass *= np.where(y[persons, item, None] == 1, right, 1 - right)
    return seen


@dataclass(frozen=True)
class Case:
    model: str
    """The name under which each peer has it."""
    spec: irt.Spec
    persons: int
    items: int
    goal: int
    """The speed-up that irtspec aims for."""
    simulation: dict = field(default_factory=dict)
    seen: Callable | None = None
    patience: int = 1
    """Multiplies NumPyro's time limit, where every peer would otherwise stop in warm-up."""

    def tables(self, seed=SEED):
        """Responses and item table."""
        data = self.spec.simulate(self.persons, self.items, seed=seed, **self.simulation)
        if self.seen is None:
            return data.responses, data.itemdata
        truth = data.true_items.pivot(index="item", columns="parameter", values="value")
        y = data.responses[truth.index]
        rng = np.random.default_rng(seed)
        seen = self.seen(y.to_numpy(), truth["a"].to_numpy(), truth["d"].to_numpy(), rng)
        return y.where(seen)[data.true_items["item"].unique()], None

    def for_peers(self, responses, itemdata):
        """`y` and `item` have a row for each person; without `item`, everyone saw every item."""
        bound = bind(self.spec, responses, itemdata)
        items, y = bound.design.items, bound.responses.y
        data = {
            "model": self.model,
            "J": len(items),
            "K": max(len(item.categories) for item in items),
            "y": y,
            "patience": self.patience,
            "group": bound.responses.groups.sum(axis=1),
            "item_set": [item.testlet or item.traits[0] for item in items],
        }
        if self.seen:
            person, item = np.nonzero(bound.responses.answered)
            data |= {"y": y[person, item].reshape(len(y), -1), "item": item.reshape(len(y), -1)}
        return data


CASES = {
    f"{family}-{size}": Case(family, irt.parse(family), *shape)
    for size, shape in {"small": (300, 10, 2), "usual": (2000, 30, 20)}.items()
    for family in ("2pl", "3pl", "grm", "gpcm", "nrm")
} | {
    "paper-testlet": Case(
        "rasch_testlet", example("paper_testlet"), 2000, 36, 20, {"values": {"sd_testlet": 1}}
    ),
    "paper-multilevel": Case(
        "multilevel_3pl",
        example("paper_multilevel"),
        1500,
        42,
        20,
        {"groups": 25, "values": {"sd_group": 1.17}},
    ),
    "long-test": Case("2pl", irt.parse("2pl"), 5000, 100, 2),
    "booklets": Case("2pl", irt.parse("2pl"), 10_000, 200, 2, seen=booklets),
    "adaptive": Case("2pl", irt.parse("2pl"), 20_000, 1000, 2, seen=adaptive, patience=10),
    "language-models": Case("2pl", irt.parse("2pl"), 100, 5000, 2),
    "five-dimensions": Case("2pl_dims", irt.parse("2pl + dims(scale)"), 1000, 40, 2, {"sets": 5}),
}
