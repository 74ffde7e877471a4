"""Which prior falls on which parameter: the spec's own, the defaults and their hyperparameters."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite
from typing import NamedTuple

from irtspec.errors import SpecError, did_you_mean
from irtspec.model.design import Design
from irtspec.model.expr import (
    Expr,
    Label,
    Operand,
    Variable,
    call,
    count,
    derived,
    mentioned,
    positions,
    wrap,
)
from irtspec.spec.distributions import DISTRIBUTIONS, REAL, Interval
from irtspec.spec.ir import Anchor, Prior, Spec

REPORTED_NAMES = re.compile(
    r"[abd]\d*|c|u|location|tau\d*|mean|sd|sd_group|sd_testlet|sd_error|icc|group_effect"
    r"|correlation|coefficient|reliability|reliability_composite"
    r"|p\d*|class_share|severity|sd_severity|sd_residual|intercept|dif_a|dif_b"
)

_SIMPLEXES = ("class_share", "p")


class Default(NamedTuple):
    parameter: str
    distribution: str
    arguments: tuple[Operand, ...]


class Entry(NamedTuple):
    """An element of an item parameter: its item in the design, and the k of `b_k`."""

    item: int
    number: int = 1


@dataclass(frozen=True)
class Share:
    """One prior, and the elements of a parameter that it covers."""

    parameter: str
    distribution: str
    arguments: tuple[Expr, ...]
    natural: Interval
    support: Interval
    """Where both the parameter and the distribution can be."""
    source: Prior | None
    members: tuple[int, ...] = ()
    index: Variable | None = None
    """None when it covers every element."""

    def of(self, elements: Expr) -> Expr:
        return elements if self.index is None else elements[self.index]

    @property
    def hierarchical(self) -> bool:
        return any(variable.role == "parameter" for variable in mentioned(self.arguments))


@dataclass(frozen=True)
class Belief:
    """A prior laid on an expression."""

    subject: Expr
    share: Share
    scope: str
    """The family that it belongs to, where a spec has several."""


@dataclass(frozen=True)
class Adjustment:
    """A term of the log density that is neither a prior nor the likelihood."""

    log_density: Expr
    reason: str


class Range(NamedTuple):
    lower: Expr | None
    upper: Expr | None
    intervals: list[Interval]
    """For each element."""

    def inside(self, values: Sequence[float]) -> list[float]:
        return [inside(value, each) for value, each in zip(values, self.intervals, strict=True)]


def inside(value: float, interval: Interval) -> float:
    """The value, moved clear of the interval's ends if it is not within them."""
    lower, upper = interval
    if lower < value < upper:
        return value
    margin = min(0.5, (upper - lower) / 10)
    return lower + margin if value <= lower else upper - margin


def overlap(first: Interval, second: Interval) -> Interval:
    return max(first[0], second[0]), min(first[1], second[1])


def finite(bound: float) -> Expr | None:
    return wrap(bound) if isfinite(bound) else None


def varying_bound(name: str, size: Expr, choices: set[float], values: list[float]) -> Expr | None:
    """A bound for each element. The data pick among the spec's numbers, as JSON has no infinity."""
    if len(choices) == 1:
        return finite(*choices)
    listed = sorted(choices)
    which = positions(
        f"{name}_choice", f"which bound each element has in {name}", size, map(listed.index, values)
    )
    bounds = call("to_vector", call("array", *listed))
    return derived(name, "bound of each element", bounds[which], size)


def range_of(name: str, size: Expr, shares: Sequence[Share]) -> Range:
    by_member = {member: share.support for share in shares for member in share.members}
    intervals = [by_member[member] for member in sorted(by_member)]
    lower, upper = (
        varying_bound(
            f"{name}_{side}",
            size,
            {share.support[end] for share in shares},
            [interval[end] for interval in intervals],
        )
        for end, side in enumerate(("lower", "upper"))
    )
    return Range(lower, upper, intervals)


def _support(distribution: str, arguments: Sequence[object]) -> Interval:
    match distribution, arguments:
        case "uniform", (float(lower), float(upper)):
            return lower, upper
    return DISTRIBUTIONS[distribution].support


def _covers(prior: Prior, interval: Interval) -> bool:
    return overlap(_support(prior.distribution, prior.arguments), interval) == interval


class Priors:
    """Hands out priors while the model is assembled, and keeps the density terms that result."""

    def __init__(self, spec: Spec, design: Design) -> None:
        self.spec = spec
        self.design = design
        self.written = spec.every(Prior)
        self.terms: list[Belief | Adjustment] = []
        self.hyperparameters: dict[str, Variable] = {}
        self._offered: set[str] = set()
        self._used: set[Prior] = set()
        self._misfits: dict[Prior, str] = {}
        self._opening: list[str] = []

    def mistake(self, share: Share, message: str) -> SpecError:
        assert share.source is not None, "defaults always fit"
        return self.spec.mistake(share.source, message, share.distribution)

    def believe(self, subject: Expr, share: Share, scope: str = "") -> None:
        self.terms.append(Belief(share.of(subject), share, scope))

    def adjust(self, log_density: Expr, reason: str) -> None:
        self.terms.append(Adjustment(log_density, reason))

    def leave_free(self, ranges: Mapping[str, Interval]) -> bool:
        """Whether no item parameter is held, and no prior on these cuts into its range."""
        own = (each for each in self.written if each.parameter in ranges)
        return not (self.spec.holding or self.spec.one(Anchor)) and all(
            _covers(each, ranges[each.parameter]) for each in own
        )

    def whole(self, default: Default, natural: Interval, items: Sequence[int] = ()) -> Share:
        """The one prior on a parameter of the population, or on one that `items` share."""
        self._offered.add(default.parameter)
        general, selected = [], []
        for position, prior in enumerate(self.written):
            if prior.parameter != default.parameter:
                continue
            chosen = set(self.design.prior_items.get(position, ())).intersection(items)
            if prior.items is None:
                general.append(prior)
            elif not items or 0 < len(chosen) < len(items):
                what = "These items share one" if items else "There is one prior on all of"
                message = f"{what} {prior.parameter}, so leave out `for`."
                raise self.spec.mistake(prior, message, "for")
            elif chosen:
                selected.append(prior)
            elif self.design.assumed:
                self._used.add(prior)
        self._used.update(general)
        priors = selected or general
        if len(priors) > 1:
            raise self._clash(*priors[:2])
        self._used.update(priors)
        return self._share(priors[0] if priors else default, natural)

    def declared(
        self,
        variable: Variable,
        default: Default,
        natural: Interval,
        start: float,
        length: int | None,
    ) -> Variable:
        """A parameter with its one prior, the bounds that follow, and a start within them."""
        share = self.whole(default, natural)
        start = inside(start, share.support)
        variable = replace(variable, value=start if length is None else [start] * length)
        if share.support != REAL:
            lower, upper = map(finite, share.support)
            variable = replace(variable, lower=lower, upper=upper, offset=None, multiplier=None)
        self.believe(variable, share)
        return variable

    def unbounded(self, default: Default, why: str, items: Sequence[int] = ()) -> Share:
        """The one prior on a parameter that no bound can be put on, for the reason `why`."""
        share = self.whole(default, REAL, items)
        if share.support != REAL:
            raise self.mistake(share, f"{why}, so its prior must cover all real numbers.")
        return share

    def shares(
        self,
        stem: str,
        names: tuple[str, ...],
        entries: Mapping[int, Entry],
        default: Default,
        natural: Interval = REAL,
        *,
        numbered: bool = False,
        partial: bool = False,
        misfit: tuple[Interval, str] | None = None,
    ) -> list[Share]:
        """Share an item parameter's elements out among priors; the most specific one wins.

        `partial` says that `entries` are only some of the elements. `misfit` is a range that
        a prior must cover to apply here, with the reason.
        """
        self._offered.update(names)
        claims: dict[Prior | Default, tuple[int, set[int]]] = {}
        for position, prior in enumerate(self.written):
            name = prior.parameter.rstrip("0123456789") if numbered else prior.parameter
            if name not in names:
                continue
            number = int(prior.parameter[len(name) :] or -1)
            items = set(self.design.prior_items.get(position, ()))
            members = {
                member
                for member, entry in entries.items()
                if (prior.items is None or entry.item in items) and number in (-1, entry.number)
            }
            rank = 2 * (prior.items is not None) + (number >= 0)
            if misfit and not _covers(prior, misfit[0]):
                if members and prior.items is not None:
                    raise self.spec.mistake(prior, misfit[1], prior.distribution)
                self._misfits[prior] = misfit[1]
                continue
            if members or self.design.assumed:
                self._used.add(prior)
            for other, (other_rank, other_members) in claims.items():
                if isinstance(other, Prior) and rank == other_rank and members & other_members:
                    raise self._clash(other, prior)
            claims[prior] = rank, members
        if all(rank > 0 for rank, _ in claims.values()):
            claims[default] = 0, set(entries)

        shares, taken = [], set[int]()
        ranked = sorted(claims.items(), key=lambda claim: -claim[1][0])
        for number, (claimant, (_, members)) in enumerate(ranked, start=1):
            own = tuple(sorted(members - taken))
            taken |= members
            index = None
            if partial or len(claims) > 1:
                name = f"{stem}_prior_{number}"
                size = count(f"n_{name}", f"size of {name}", len(own))
                index = positions(name, "the sampled elements that share one prior", size, own)
            shares.append(self._share(claimant, natural, own, index))
        return shares

    def check_all_used(self) -> None:
        for prior in self.written:
            if prior in self._used:
                continue
            name = prior.parameter
            if prior in self._misfits:
                raise self.spec.mistake(prior, self._misfits[prior], prior.distribution)
            if name in self._offered:
                message = f"None of these items has a parameter {name}."
            else:
                known = sorted(self._offered | set(self.hyperparameters))
                message = (
                    f"This model has no parameter {name} that can take a prior."
                    f"{did_you_mean(name, known)} It has: {', '.join(known)}."
                )
            raise self.spec.mistake(prior, message, name)

    def _clash(self, first: Prior, second: Prior) -> SpecError:
        message = f"This prior and `{first}` fall on the same parameters. Keep one of them."
        return self.spec.mistake(second, message, second.parameter)

    def _share(
        self,
        prior: Prior | Default,
        natural: Interval,
        members: tuple[int, ...] = (),
        index: Variable | None = None,
    ) -> Share:
        support = overlap(natural, _support(prior.distribution, prior.arguments))
        source = prior if isinstance(prior, Prior) else None
        if source and (source.distribution == "lkj") != (source.parameter == "correlation"):
            message = "`lkj` is the prior for `correlation`, and for nothing else."
            raise self.spec.mistake(source, message, source.distribution)
        if source and (source.distribution == "dirichlet") != (source.parameter in _SIMPLEXES):
            message = "`dirichlet` is the prior for `class_share` and `p`, and for nothing else."
            raise self.spec.mistake(source, message, source.distribution)
        if source and support[0] >= support[1]:
            message = (
                f"{source.parameter} lies between {natural[0]:g} and {natural[1]:g}, "
                "where this prior has no mass."
            )
            raise self.spec.mistake(source, message, source.distribution)
        arguments = tuple(
            self._hyperparameter(argument) if isinstance(argument, str) else wrap(argument)
            for argument in prior.arguments
        )
        return Share(
            prior.parameter, prior.distribution, arguments, natural, support, source, members, index
        )

    def _hyperparameter(self, name: str) -> Variable:
        if name in self.hyperparameters:
            return self.hyperparameters[name]
        natural, users = (-inf, inf), []
        for prior in self.written:
            ranges = DISTRIBUTIONS[prior.distribution].arguments.values()
            for argument, allowed in zip(prior.arguments, ranges, strict=True):
                if argument == name:
                    natural = overlap(natural, allowed)
                    users.append(prior)
        own = [prior for prior in self.written if prior.parameter == name]
        problem = None
        if REPORTED_NAMES.fullmatch(name):
            problem = f"{name} is the name of a model parameter. Give the hyperparameter another."
        elif name in self._opening:
            problem = f"The prior of {name} depends on {name} itself."
        elif not own:
            others = {prior.parameter for prior in self.written} - {users[0].parameter}
            problem = (
                f"The hyperparameter {name} needs a prior, such as `prior {name} ~ normal(0, 1)`."
                f"{did_you_mean(name, others)}"
            )
        if problem:
            raise self.spec.mistake(users[0], problem, name)

        self._opening.append(name)
        share = self.whole(Default(name, "", ()), natural)
        self._opening.pop()
        # Only a plain identifier may reach Stan source.
        plain = re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,40}", name)
        variable = Variable(
            f"hyper_{name if plain else len(self.hyperparameters) + 1}",
            "hyperparameter",
            "parameter",
            lower=finite(share.support[0]),
            upper=finite(share.support[1]),
            value=inside(0.0, share.support),
            labels=(Label(name),),
        )
        self.hyperparameters[name] = variable
        self.believe(variable, share)
        return variable
