"""Expressions over declared variables. One tree prints as Stan and evaluates in NumPy.

Indices count from 1, as in Stan. `*` and `/` act elementwise, and `@` is the matrix product.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import accumulate
from typing import Any, Literal, NamedTuple

_REDUCING = frozenset({"sum", "mean", "dot_product", "dot_self", "size", "negative_infinity"})
_ELEMENTWISE = frozenset({"abs", "exp", "fmax", "inv_logit", "log", "pow", "sqrt", "square"})


class Expr:
    """Arithmetic builds the tree, and drops what adds 0 or multiplies by 1."""

    @property
    def scalar(self) -> bool:
        raise NotImplementedError

    def __add__(self, other: "Operand") -> "Expr":
        return _binary("+", self, wrap(other))

    def __sub__(self, other: "Operand") -> "Expr":
        return _binary("-", self, wrap(other))

    def __rsub__(self, other: float) -> "Expr":
        return _binary("-", wrap(other), self)

    def __mul__(self, other: "Operand") -> "Expr":
        return _binary("*", self, wrap(other))

    def __rmul__(self, other: float) -> "Expr":
        return _binary("*", wrap(other), self)

    def __truediv__(self, other: "Operand") -> "Expr":
        return _binary("/", self, wrap(other))

    def __matmul__(self, other: "Expr") -> "Expr":
        return Binary("@", self, other)

    def __neg__(self) -> "Expr":
        return self.operand if isinstance(self, Negate) else Negate(self)

    def __getitem__(self, index: "Operand | tuple[Operand, ...]") -> "Expr":
        indices = index if isinstance(index, tuple) else (index,)
        return Index(self, tuple(map(wrap, indices)))

    __iter__ = None  # else Python would iterate for ever through __getitem__


Operand = Expr | float


@dataclass(frozen=True)
class Number(Expr):
    value: float

    @property
    def scalar(self) -> bool:
        return True


ZERO, ONE = Number(0), Number(1)


@dataclass(frozen=True)
class Negate(Expr):
    operand: Expr

    @property
    def scalar(self) -> bool:
        return self.operand.scalar


@dataclass(frozen=True)
class Binary(Expr):
    operator: Literal["+", "-", "*", "/", "@"]
    left: Expr
    right: Expr

    @property
    def scalar(self) -> bool:
        return self.left.scalar and self.right.scalar


@dataclass(frozen=True)
class Span(Expr):
    """An index range with both ends included; without ends, the whole axis."""

    first: Expr | None = None
    last: Expr | None = None

    @property
    def scalar(self) -> bool:
        return False


@dataclass(frozen=True)
class Index(Expr):
    base: Expr
    indices: tuple[Expr, ...]

    @property
    def scalar(self) -> bool:
        rank = len(self.base.shape) if isinstance(self.base, Variable) else 1
        return len(self.indices) >= rank and all(index.scalar for index in self.indices)


@dataclass(frozen=True)
class Call(Expr):
    """A function of Stan's or of `codegen/functions`; `array` lists its elements."""

    function: str
    arguments: tuple[Expr, ...]

    @property
    def scalar(self) -> bool:
        return self.function in _REDUCING or (
            self.function in _ELEMENTWISE and all(each.scalar for each in self.arguments)
        )


class Label(NamedTuple):
    """One row of the result tables. Population parameters have no item."""

    parameter: str
    item: str = ""
    term: str = ""
    dimension: str = ""
    level: str = ""


Role = Literal["data", "parameter", "derived", "local"]
Kind = Literal["int", "real", "row_vector", "cholesky_factor_corr"]


@dataclass(frozen=True, eq=False)
class Variable(Expr):
    """The one declaration that gives a Stan variable, its data or start, and its table rows."""

    name: str
    meaning: str
    role: Role
    shape: tuple[Expr, ...] = ()
    kind: Kind = "real"
    lower: Expr | None = None
    upper: Expr | None = None
    offset: Expr | None = None
    multiplier: Expr | None = None
    definition: Expr | None = None
    value: Any = None
    """The data, or a parameter's start. None where it comes from the responses themselves."""
    labels: tuple[Label, ...] | None = None
    """One for each element, if the variable is reported."""

    @property
    def scalar(self) -> bool:
        return not self.shape

    def reported(self, labels: Iterable[Label]) -> "Variable":
        return replace(self, labels=tuple(labels))


def wrap(operand: Operand) -> Expr:
    return operand if isinstance(operand, Expr) else Number(operand)


def _binary(operator: Literal["+", "-", "*", "/"], left: Expr, right: Expr) -> Expr:
    if right == (ZERO if operator in "+-" else ONE):
        return left
    if (operator, left) in (("+", ZERO), ("*", ONE)):
        return right
    if operator == "+" and isinstance(left, Number) and isinstance(right, Number):
        return Number(left.value + right.value)
    if (operator, left) == ("-", ZERO):
        return -right
    return Binary(operator, left, right)


def call(function: str, *arguments: Operand) -> Expr:
    return Call(function, tuple(map(wrap, arguments)))


def total(terms: Iterable[Expr]) -> Expr:
    result: Expr = ZERO
    for term in terms:
        result = result + term
    return result


def count(name: str, meaning: str, value: int | None = None) -> Variable:
    return Variable(name, meaning, "data", kind="int", lower=ZERO, value=value)


def positions(name: str, meaning: str, size: Expr, values: Iterable[int] | None = None) -> Variable:
    """An array of indices, given here from 0."""
    from_one = None if values is None else [value + 1 for value in values]
    return Variable(name, meaning, "data", (size,), "int", lower=ONE, value=from_one)


def boundaries(
    name: str, meaning: str, size: Expr, lengths: Iterable[int] | None = None
) -> Variable:
    """Where each of `size` consecutive runs starts in a flat array, and where one more would."""
    starts = None if lengths is None else accumulate(lengths, initial=0)
    return positions(name, meaning, size + 1, starts)


def run(starts: Expr, which: Expr) -> Span:
    """One of the runs that `boundaries` marks."""
    return Span(starts[which], starts[which + 1] - 1)


def derived(name: str, meaning: str, definition: Expr, *shape: Expr) -> Variable:
    return Variable(name, meaning, "derived", shape, definition=definition)


def derived_count(name: str, meaning: str, definition: Expr) -> Variable:
    return Variable(name, meaning, "derived", kind="int", definition=definition)


def mentioned(node: object) -> Iterator[Variable]:
    """The variables that a tree of dataclasses names directly, in order."""
    if isinstance(node, Variable):
        yield node
    elif isinstance(node, tuple | list):
        for part in node:
            yield from mentioned(part)
    elif hasattr(node, "__dataclass_fields__"):
        for field in fields(node):  # type: ignore[arg-type]
            yield from mentioned(getattr(node, field.name))


def needed(node: object) -> list[Variable]:
    """Every variable that a tree rests on, each after those that its declaration names."""
    found: dict[Variable, None] = {}

    def visit(variable: Variable) -> None:
        if variable not in found:
            limits = (variable.lower, variable.upper, variable.offset, variable.multiplier)
            for other in mentioned((variable.shape, limits, variable.definition)):
                visit(other)
            found[variable] = None

    for variable in mentioned(node):
        visit(variable)
    return list(found)
