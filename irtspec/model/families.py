"""The item families. Each names a kernel, and says how its slopes and thresholds are built.

A kernel turns an item's step logits (slope * trait + intercept, one for each category above the
lowest) into category probabilities.
"""

from dataclasses import dataclass
from typing import Literal

from irtspec.spec import ir

Kernel = Literal["binary", "asymptote", "cumulative", "softmax", "normal"]


@dataclass(frozen=True)
class Family:
    name: str
    equation: str
    kernel: Kernel
    slopes: Literal["unit", "common", "item", "category", "none"]
    thresholds: Literal["single", "ordered", "adjacent", "rating", "nominal", "none"]
    asymptotes: tuple[str, ...] = ()

    @property
    def sums_steps(self) -> bool:
        """Whether the logit of category k adds up the k steps that lead to it."""
        return self.thresholds in ("adjacent", "rating")

    @property
    def has_linear_log_odds(self) -> bool:
        return self.kernel in ("binary", "softmax")


_LOGISTIC = "logistic(a (theta - b))"
_ADJACENT = "log P(k) / P(k-1) = "
FAMILIES = {
    family.name: family
    for family in (
        Family("rasch", "logit P(1) = theta - b", "binary", "unit", "single"),
        Family("1pl", "logit P(1) = a (theta - b), one a for all", "binary", "common", "single"),
        Family("2pl", "logit P(1) = a (theta - b)", "binary", "item", "single"),
        Family("3pl", f"P(1) = c + (1 - c) {_LOGISTIC}", "asymptote", "item", "single", ("c",)),
        Family("4pl", f"P(1) = c + (u - c) {_LOGISTIC}", "asymptote", "item", "single", ("c", "u")),
        Family("grm", "logit P(Y >= k) = a (theta - b_k)", "cumulative", "item", "ordered"),
        Family("pcm", _ADJACENT + "theta - b_k", "softmax", "unit", "adjacent"),
        Family("gpcm", _ADJACENT + "a (theta - b_k)", "softmax", "item", "adjacent"),
        Family("rsm", _ADJACENT + "theta - location - tau_k", "softmax", "unit", "rating"),
        Family(
            "nrm", "P(k) proportional to exp(a_k theta + d_k)", "softmax", "category", "nominal"
        ),
        Family(
            "ctt", "score = theta + error, error ~ normal(0, sd_error)", "normal", "unit", "none"
        ),
    )
}
WITHOUT_TRAIT = Family("classes", "P(k) = p_k, within a class", "softmax", "none", "nominal")


def families_of(spec: ir.Spec) -> tuple[Family, ...]:
    """Of each family clause. Under `classes`, a clause says only how its items are coded."""
    if spec.one(ir.Classes):
        return (WITHOUT_TRAIT,) * len(spec.families)
    return tuple(FAMILIES[clause.name] for clause in spec.families)
