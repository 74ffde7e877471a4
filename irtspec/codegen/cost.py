"""Rough nanoseconds per effective draw under each plan. Only their ratio matters."""

from collections import defaultdict
from math import prod, sqrt

from irtspec.model.design import Item
from irtspec.model.resolve import Model

MOST_FOR_DENSE = 1200
"""Parameters. Stan factorises a dense metric at every iteration, which then outweighs gradients."""
_MULTIPLY_ADD = 0.12
_LISTED_RESPONSE = 2.2
_FUSED_EXP = 4
_AUTODIFF_ELEMENT = 22
_FUSED_RESPONSE = 19
_WINDOW = 14
_JOINT_GRADIENTS_PER_DRAW = 120


def _n_item_parameters(model: Model) -> int:
    total = 0
    for axes in (block.axes for block in model.blocks):
        n_slopes = {"item": len(axes.loadings), "category": len(axes.links)}.get(
            axes.family.slopes, 0
        )
        total += n_slopes + len(axes.steps) + len(axes.items) * len(axes.family.asymptotes)
    return total


def _n_patterns(items: list[Item], n_persons: int) -> int:
    return min(n_persons, prod(len(item.counts) for item in items))


def marginal_cost(model: Model) -> float:
    design = model.design
    n_outcomes = sum(len(item.counts) for item in design.items)
    length = design.n_responses / design.n_persons
    n_nodes = 10 * sqrt(1 + 0.3 * length / len(design.traits))
    by_set = defaultdict(list)
    for item in design.items:
        if item.testlet is not None or len(design.traits) > 1:
            by_set[item.testlet, item.traits].append(item)
    n_patterns = [_n_patterns(items, design.n_persons) for items in by_set.values()]
    n_lattice = 2 * n_nodes if design.testlets else n_nodes
    gradient = (n_outcomes + sum(n_patterns)) * n_lattice * _AUTODIFF_ELEMENT
    gradient += sum(n_patterns) * n_lattice * n_nodes * _MULTIPLY_ADD
    if len(design.traits) > 1:
        gradient += design.n_persons * n_nodes * _FUSED_EXP
    else:
        columns = n_outcomes - len(design.items) + sum(min(n, 100) for n in n_patterns)
        per_node = length * _LISTED_RESPONSE if design.is_sparse else columns * _MULTIPLY_ADD
        gradient += design.n_persons * _WINDOW * (per_node + _FUSED_EXP)
    if model.blocks[0].slopes.floating:  # both plans then take about as many steps
        return gradient * 50
    if _n_item_parameters(model) <= MOST_FOR_DENSE:
        return gradient * 10
    # A diagonal metric is slow to shift or stretch the whole scale, the more so in a long test.
    return gradient * 40 * max(1, length / 120)


def joint_cost(model: Model) -> float:
    design = model.design
    n_latents = design.n_persons * (len(design.traits) + len(design.testlets))
    gradient = (design.n_responses + n_latents) * _FUSED_RESPONSE
    if model.blocks[0].slopes.floating:
        return gradient * 25 * len(model.blocks[0].axes.steps) / len(design.items)
    return gradient * _JOINT_GRADIENTS_PER_DRAW * (3 if design.testlets else 1)
