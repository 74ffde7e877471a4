"""The plan: whether traits are integrated out or sampled, and the optimisations that apply."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from irtspec.codegen.cost import joint_cost, marginal_cost
from irtspec.errors import OptionError
from irtspec.model.resolve import GRID_HOLDS, Model, needs_marginal

Method = Literal["marginal", "joint"]
PLAN_CHOICES = ("auto", "marginal", "joint")


@dataclass(frozen=True)
class Rule:
    """An optimisation that leaves the posterior as it is."""

    name: str
    effect: str
    applies: Callable[[Model], bool]
    methods: tuple[Method, ...] = ("marginal",)


def _has_sufficient_scores(model: Model) -> bool:
    slopes = [block.axes.family.slopes for block in model.blocks]
    return not model.classes and (set(slopes) == {"unit"} or slopes == ["common"])


def _has_batches(model: Model) -> bool:
    return not model.is_ctt and model.population.n_traits is None


def _has_weighted_scores(model: Model) -> bool:
    linear = all(family.has_linear_log_odds for family in model.families)
    return (
        linear and _has_batches(model) and not (needs_marginal(model.spec) or model.design.testlets)
    )


def _is_sparse(model: Model) -> bool:
    is_plain = not (needs_marginal(model.spec) or model.design.testlets)
    return _has_batches(model) and is_plain and model.design.is_sparse


def _can_be_whitened(model: Model) -> bool:
    """One latent gains little, and sparse data have no room for a matrix of scores."""
    several = model.population.n_traits or model.design.specifics or model.design.testlets
    return bool(several) and not model.design.is_sparse


SUFFICIENT_SCORES = Rule(
    "sufficient-scores",
    "with equal slopes, one response pattern stands for all that have its sum score",
    _has_sufficient_scores,
)
COLLAPSE_PATTERNS = Rule(
    "collapse-patterns",
    "persons with the same data are computed once",
    lambda model: not model.is_ctt,
)
BOOKLET_BATCHES = Rule(
    "booklet-batches",
    "persons who saw the same items are computed together, without the other items",
    _has_batches,
)
PERSON_CHUNKS = Rule(
    "person-chunks",
    "persons are computed a few hundred at a time, so that the work stays in the cache",
    _has_batches,
)
NODE_WINDOWS = Rule(
    "node-windows",
    "persons of like ability are computed together, on only the nodes where they have mass",
    lambda model: _has_batches(model) and not model.classes,
)
WEIGHTED_SCORES = Rule(
    "weighted-scores",
    "where log odds are linear in theta, persons who saw the same items differ by one number",
    _has_weighted_scores,
)
SPARSE_ROWS = Rule(
    "sparse-rows",
    "persons who each saw their own few of many items are computed from lists of their responses",
    _is_sparse,
)
PRINCIPAL_CHANGES = Rule(
    "principal-changes",
    "only the few main ways in which a listed person's log density can change are computed",
    _is_sparse,
)
WHITENED_LATENTS = Rule(
    "whitened-latents",
    "persons are sampled about where a linear model of their scores puts them",
    _can_be_whitened,
    ("joint",),
)
ITEM_BUNDLES = Rule(
    "item-bundles",
    "binary items on the same latents are computed three at a time",
    lambda model: any(x.kernel == "binary" for x in model.families) and not model.design.is_sparse,
    ("joint",),
)
LONG_STEPS = Rule(
    "long-steps",
    "a scaled gradient cancels the sampler's error on a normal posterior, for fewer steps",
    lambda model: True,
    ("marginal", "joint"),
)
RULES = (
    SUFFICIENT_SCORES,
    COLLAPSE_PATTERNS,
    BOOKLET_BATCHES,
    PERSON_CHUNKS,
    NODE_WINDOWS,
    WEIGHTED_SCORES,
    SPARSE_ROWS,
    PRINCIPAL_CHANGES,
    WHITENED_LATENTS,
    ITEM_BUNDLES,
    LONG_STEPS,
)


@dataclass(frozen=True)
class Plan:
    model: Model
    method: Method
    reason: str
    rules: tuple[Rule, ...] = ()

    @property
    def uses_grid(self) -> bool:
        return self.method == "marginal" and not self.model.is_ctt and self.model.has_trait


def plan(model: Model, choice: str = "auto", without: Collection[Rule] = ()) -> Plan:
    if choice not in PLAN_CHOICES:
        raise OptionError(f"plan must be one of {', '.join(PLAN_CHOICES)}, not {choice!r}.")

    def planned(method: Method, reason: str) -> Plan:
        own = (rule for rule in RULES if method in rule.methods and rule not in without)
        return Plan(model, method, reason, tuple(rule for rule in own if rule.applies(model)))

    if not (model.is_ctt or model.fits_a_grid):
        if choice == "marginal":
            raise OptionError(
                f"This model has no marginal plan: {GRID_HOLDS}. Use plan auto or joint."
            )
        return planned("joint", GRID_HOLDS)
    reason = "as asked"
    if term := needs_marginal(model.spec):
        reason = f"`{term}` acts on each person's likelihood with the traits integrated out"
        if choice == "joint":
            raise OptionError(f"This model has no joint plan: {reason}. Use plan auto or marginal.")
    elif choice == "auto":
        cheaper = model.is_ctt or marginal_cost(model) <= joint_cost(model)
        choice = "marginal" if cheaper else "joint"
        reason = "expected to be the faster"
    return planned("joint" if choice == "joint" else "marginal", reason)
