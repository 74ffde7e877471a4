"""The model's expressions in NumPy."""

import operator
from collections.abc import Callable, Mapping
from itertools import pairwise
from math import comb
from typing import Any

import numpy as np

from irtspec.model.expr import Binary, Call, Expr, Index, Negate, Number, Span, Variable
from irtspec.model.responses import Floats, Ints


def _by_item(function: Callable[[Floats], Floats]) -> Callable[[Floats, Ints], Floats]:
    return lambda x, first: np.concatenate([function(x[i - 1 : j - 1]) for i, j in pairwise(first)])


def _sum_to_zero(free: Floats) -> Floats:
    root = np.sqrt(len(free) + 1)
    last = -free.sum() / root
    return np.append(free + last / (root + 1), last)


def _spaced(start: Floats, gap: Floats, first: Ints) -> Floats:
    return _by_item(np.cumsum)(np.insert(gap, first[:-1] - 1 - np.arange(len(start)), start), first)


def _ordered_around(raw: Floats, placed: Ints, below: Ints, above: Ints) -> Floats:
    x = np.append(np.nan, raw)
    for own, low, high in zip(placed, below, above, strict=True):
        gap = np.exp(x[own])
        between = (x[low] + gap * x[high]) / (1 + gap)
        x[own] = between if low and high else x[low] + gap if low else x[high] - gap
    return x[1:]


def _simplex(log_odds: Floats) -> Floats:
    odds = np.exp(np.append(0, log_odds))
    return np.asarray(odds / odds.sum())


_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "@": operator.matmul,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "append_row": np.append,
    "array": lambda *elements: np.array(elements),
    "centred_by_item": _by_item(lambda x: x - x.mean()),
    "choose": comb,
    "cumulate": _by_item(np.cumsum),
    "differences": _by_item(lambda x: np.diff(x, prepend=0)),
    "dot_product": np.dot,
    "exp": np.exp,
    "inv_logit": lambda x: 1 / (1 + np.exp(-x)),
    "log1m": lambda x: np.log1p(-x),
    "ordered_around": _ordered_around,
    "pairwise_correlations": lambda root: (root @ root.T)[np.triu_indices(len(root), 1)],
    "pow": np.power,
    "reflect": lambda x, mirror: x - 2 * mirror @ (mirror.T @ x),
    "rep_matrix": lambda row, n_rows: np.tile(row, (n_rows, 1)),
    "rep_vector": lambda value, size: np.full(size, value, dtype=float),
    "simplexes": _by_item(_simplex),
    "spaced": _spaced,
    "sqrt": np.sqrt,
    "square": np.square,
    "sum": np.sum,
    "sum_to_zero": _by_item(_sum_to_zero),
    "to_matrix": lambda flat, *shape: np.reshape(flat, shape, order="F"),
    "to_vector": lambda x: np.ravel(x, order="F"),
    "transpose": np.transpose,
}


def evaluate(expr: Expr, known: Mapping[str, Any]) -> Any:
    """A variable that is not `known` takes its definition, or else its data or starting value."""
    match expr:
        case Number(value):
            return value
        case Variable():
            if expr.name in known:
                return np.asarray(known[expr.name])[()]
            if expr.definition is not None:
                return evaluate(expr.definition, known)
            return np.asarray(expr.value, dtype=int if expr.kind == "int" else float)[()]
        case Negate(operand):
            return -evaluate(operand, known)
        case Binary(symbol, left, right):
            return _OPERATORS[symbol](evaluate(left, known), evaluate(right, known))
        case Index(base, (Span(Expr() as first, Expr() as last),)):
            return evaluate(base, known)[evaluate(first, known) - 1 : evaluate(last, known)]
        case Index(base, (index,)):
            return evaluate(base, known)[evaluate(index, known) - 1]
        case Call(function, arguments):
            return _FUNCTIONS[function](*(evaluate(each, known) for each in arguments))
    raise TypeError(expr)
