"""Coordinates for very long tests, in which the scale's origin and unit are parameters.

Responses fix the items against one another far more tightly than the population fixes the scale,
so hundreds of items can shift or stretch only all together, which a diagonal metric is slow to do.
Here items are sampled on a working scale, which is pinned by their averages, and two parameters
carry it to theta's. Each pin is a proper density for one of the two, given the model's own
parameters, so their posterior is unchanged.
"""

from dataclasses import dataclass, replace
from math import log, sqrt
from statistics import fmean
from string import digits

from irtspec.model.axes import Axes
from irtspec.model.expr import ZERO, Expr, Variable, call, derived
from irtspec.model.priors import Priors
from irtspec.spec import ir
from irtspec.spec.distributions import POSITIVE, REAL

SHORTEST_TEST = 200
"""Responses for each person. In shorter tests a dense metric does the same for less."""
LOG_UNIT, SHIFT = "log_unit", "shift"
_RANGES = {"a": POSITIVE, "d": REAL}
_ITEMS = ("a", "b", "d")
_PLAIN_TERMS = (ir.Group, ir.Multigroup, ir.Regress, ir.Weights)


@dataclass(frozen=True)
class Floating:
    """The working scale is exp(`log_unit`) (theta + `shift`), and `working` its slopes."""

    priors: Priors
    working: Variable
    log_unit: Variable
    shift: Variable
    slack: Variable

    @classmethod
    def of(cls, axes: Axes, priors: Priors, declared: Variable) -> "Floating | None":
        """None unless every item's a and d are its own, and free over their whole ranges."""
        spec, n_persons, n_responses = priors.spec, axes.design.n_persons, axes.design.n_responses
        is_plain = all(isinstance(term, _PLAIN_TERMS) for term in spec.terms)
        # A prior on b, or on one step alone, changes what is sampled.
        on_items = {x.parameter for x in priors.written if x.parameter.rstrip(digits) in _ITEMS}
        is_free = priors.leave_free(_RANGES) and on_items <= _RANGES.keys()
        is_logistic = len(spec.families) == 1 and axes.family.name in ("2pl", "grm")
        is_long = n_responses > SHORTEST_TEST * n_persons
        if spec.one(ir.Identify) or not (is_plain and is_free and is_logistic and is_long):
            return None

        def drift(name: str, meaning: str, precision: float) -> Variable:
            sd = Variable(f"{name}_sd", f"rough sd of {name}", "data", value=1 / sqrt(precision))
            return Variable(name, meaning, "parameter", multiplier=sd, value=0.0)

        meaning = "how far the items' averages may stray on the working scale"
        return cls(
            priors,
            replace(declared, name="a_working", meaning="slope on the working scale"),
            drift(LOG_UNIT, "log of theta's unit on that scale", 2 * n_persons + len(axes.items)),
            drift(SHIFT, "theta's origin on that scale", n_persons + len(axes.items) / 25),
            Variable("slack", meaning, "data", lower=ZERO, value=2.5 / sqrt(n_responses)),
        )

    def _pin(self, name: str, elements: Expr, start: list[float], log_rate: Expr = ZERO) -> None:
        """`log_rate` is the log of how fast their mean moves with the parameter being pinned."""
        pin = Variable(f"{name}_pin", f"rough mean of {name}", "data", value=fmean(start))
        density = call("normal_lpdf", call("mean", elements), pin, self.slack) + log_rate
        self.priors.adjust(density, f"pins the working scale by {name}")

    def slope(self, declared: Variable) -> Variable:
        """In place of the parameter `declared`."""
        self._pin("log_a", call("log", self.working), list(map(log, declared.value)))
        self.priors.adjust(declared.shape[0] * self.log_unit, "Jacobian: a is sampled rescaled")
        a = call("exp", self.log_unit) * self.working
        return derived(declared.name, declared.meaning, a, *declared.shape)

    def intercept(self, flat: Expr, stretch: Expr, slope: Expr, start: list[float]) -> Expr:
        self._pin("d_flat", flat, start, call("log", call("mean", slope / stretch)))
        return flat * stretch + slope * self.shift
