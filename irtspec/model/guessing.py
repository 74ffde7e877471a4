"""Coordinates for `3pl` items, in which their posterior is close to normal.

The data fix an item's share of right answers, and how closely they follow theta. They say little
of how many were guessed, and a, d and c all bend as that changes. So those three things are
sampled in their place.
"""

from dataclasses import dataclass, replace
from math import log

from irtspec.model.axes import Axes
from irtspec.model.expr import ONE, ZERO, Expr, Variable, call, derived
from irtspec.model.priors import Priors
from irtspec.spec import ir
from irtspec.spec.distributions import POSITIVE, REAL, UNIT

_USUAL_C = 0.15
_RANGES = {"a": POSITIVE, "b": REAL, "c": UNIT, "d": REAL}


@dataclass(frozen=True)
class Guessing:
    axes: Axes
    priors: Priors
    right: Variable
    guessed: Variable

    @classmethod
    def of(cls, axes: Axes, priors: Priors) -> "Guessing | None":
        """None unless a, d and c are each an item's own, and free over their whole ranges."""
        is_free = priors.leave_free(_RANGES) and not priors.spec.every(ir.Signed)
        if axes.family.asymptotes != ("c",) or not is_free:
            return None
        shares = [(item.counts[1] + 0.5) / (sum(item.counts) + 1) for item in axes.items]
        shape = (axes.n_items,)
        right = Variable(
            f"logit_right{axes.suffix}",
            "log odds of a right answer, with theta averaged out",
            "parameter",
            shape,
            value=[log(each / (1 - each)) for each in shares],
        )
        guessed = Variable(
            f"guessed{axes.suffix}",
            "share of right answers that guessing explains",
            "parameter",
            shape,
            lower=ZERO,
            upper=ONE,
            value=[min(_USUAL_C / each, 0.6) for each in shares],
        )
        return cls(axes, priors, right, guessed)

    def slope(self, declared: Variable) -> Variable:
        """In place of the parameter `declared`."""
        if self.axes.several_latents:
            return declared
        meaning = "slope, as guessing blunts it"
        blunt = replace(declared, name=f"a_blunt{self.axes.suffix}", meaning=meaning)
        jacobian = -call("sum", call("log1m", self.guessed)) / 2
        self.priors.adjust(jacobian, "Jacobian: a is sampled blunted")
        a = blunt / call("sqrt", 1 - self.guessed)
        return derived(declared.name, declared.meaning, a, *declared.shape)

    @property
    def flat_intercept(self) -> Expr:
        """Log odds of a right answer without guessing, with theta averaged out."""
        return self.right + call("log1m", self.guessed)

    def asymptote(self, declared: Variable) -> Variable:
        """In place of the parameter `declared`."""
        c = call("inv_logit", self.right) * self.guessed
        c = replace(declared, role="derived", definition=c, lower=None, upper=None, value=None)
        jacobian = (
            call("log_inv_logit", self.right) + call("log1m", c) - call("log1m", self.guessed)
        )
        self.priors.adjust(call("sum", jacobian), "Jacobian: c and d are sampled as shares")
        return c
