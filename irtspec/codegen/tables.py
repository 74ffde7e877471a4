"""Stan for the grid, and for the table whose rows add up to log probabilities at its nodes.

An item has a row for its lowest category, and one for the log odds of each other against it. A
response pattern on a testlet, or on one of two traits, has a row of its own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

from irtspec.codegen.tree import local
from irtspec.model.blocks import Block
from irtspec.model.expr import (
    ONE,
    ZERO,
    Expr,
    Span,
    Variable,
    boundaries,
    call,
    count,
    derived_count,
    positions,
    total,
)
from irtspec.model.resolve import Model

_N_NODES = count("n_nodes", "size of the grid for the standardised trait")
_FIRST = Variable("grid_start", "its first node", "data")
_SPACING = Variable("grid_spacing", "distance between its nodes", "data", lower=ZERO)
_MARGIN = replace(count("grid_margin", "extra nodes at each end, for testlet effects"), lower=ONE)
N_PATTERNS = count("n_patterns", "distinct response patterns, over all sets of items")
FINER = 4
_ITEM_ROWS = "log probabilities of lowest categories, and log odds of the others"


@dataclass(frozen=True)
class Nodes:
    size: Expr
    spacing: Expr
    margin: Expr
    size_with_margins: Expr
    standard: Variable


def _nodes(name: str, meaning: str, split: int) -> Nodes:
    size, margin = _N_NODES, _MARGIN
    if split > 1:
        margin = derived_count(f"{name}_margin", f"margin of {name}", split * _MARGIN)
        size = derived_count(f"n_{name}s", f"size of {name}", split * (_N_NODES - 1) + 1)
    last = _FIRST + _SPACING * (_N_NODES - 1)
    spaced = call("linspaced_row_vector", size, _FIRST, last)
    standard = Variable(name, meaning, "derived", (size,), "row_vector", definition=spaced)
    whole = derived_count(f"n_{name}s_wide", f"size of {name} with its margins", size + 2 * margin)
    return Nodes(size, _SPACING / split, margin, whole, standard)


FITTING = _nodes("node", "the grid", 1)
SCORING = _nodes("fine_node", "a finer grid, for drawing theta", FINER)


def stacked(matrices: Iterable[Expr]) -> Expr:
    return reduce(lambda above, below: call("append_row", above, below), matrices)


class Table:
    """`declarations` end in `outcomes`, whose first row, of zeros, stands for no response.

    With two traits it holds the probabilities of patterns, and nothing else.
    """

    def __init__(self, model: Model, nodes: Nodes, sets: "PatternSets") -> None:
        population = model.population
        self.nodes = nodes
        self.declarations: list[Variable] = []
        self.origin, self.unit = (
            cells[1] if population.n_levels else cells for cells in (population.mean, population.sd)
        )
        self.theta: Expr = nodes.standard
        n_categories = sets.n_categories
        if not model.has_trait:
            rows = (
                call("softmax_table", call("to_matrix", each.intercept), each.axes.first_step)
                for each in model.blocks
            )
            meaning = f"zero for no response, then {_ITEM_ROWS}"
            whole = stacked((call("rep_row_vector", 0, 1), *rows))
            self.outcomes = self._declare("table", meaning, whole, n_categories + 1, ONE)
            return
        if population.n_traits:
            logs = stacked(self._block(b, model, nodes.standard, nodes.size) for b in model.blocks)
            items = self._declare("item_table", _ITEM_ROWS, logs, n_categories, nodes.size)
            prob = sets.prob(items)
            self.outcomes = self._declare(
                "prob", "probability of each pattern", prob, N_PATTERNS, nodes.size
            )
            return
        theta = self.origin + self.unit * nodes.standard
        if theta is not nodes.standard:
            self.theta = local(
                "theta_node", "theta on the grid", theta, nodes.size, kind="row_vector"
            )
            self.declarations.append(self.theta)
        blank = call("rep_row_vector", 0, nodes.size)
        if population.sd_testlet is None:
            rows = (self._block(block, model, self.theta, nodes.size) for block in model.blocks)
            self.outcomes = self._declare(
                "table",
                f"by node: zero for no response, then {_ITEM_ROWS}",
                stacked((blank, *rows)),
                n_categories + 1,
                nodes.size,
            )
            return
        width, step = nodes.size_with_margins, self.unit * nodes.spacing
        lattice = local(
            "lattice",
            "theta plus a testlet effect: the grid with its margins",
            call("with_margins", self.theta, nodes.margin),
            width,
            kind="row_vector",
        )
        self.declarations.append(lattice)
        logs = stacked(self._block(block, model, lattice, width) for block in model.blocks)
        items = self._declare("item_table", _ITEM_ROWS, logs, n_categories, width)
        prob = self._declare(
            "prob", "probability of each pattern", sets.prob(items), N_PATTERNS, width
        )
        smoothed = call(
            "testlet_log_prob",
            prob,
            population.sd_testlet / step,
            nodes.margin,
            sets.first,
        )
        meaning = "log probability of each pattern, with its testlet's effect summed out"
        smoothed = self._declare("pattern_log_prob", meaning, smoothed, N_PATTERNS, nodes.size)
        inner = items[Span(), Span(nodes.margin + 1, nodes.margin + nodes.size)]
        self.outcomes = self._declare(
            "table",
            "zero for no response, then the items' rows, then the patterns'",
            stacked((blank, inner, smoothed)),
            n_categories + N_PATTERNS + 1,
            nodes.size,
        )

    def _declare(self, name: str, meaning: str, definition: Expr, *shape: Expr) -> Variable:
        self.declarations.append(local(name, meaning, definition, *shape))
        return self.declarations[-1]

    def _block(self, block: Block, model: Model, theta: Expr, size: Expr) -> Expr:
        axes, population = block.axes, model.population

        def at_nodes(slope: Expr, intercept: Expr, trait: Expr) -> Expr:
            if population.n_traits:  # each step has one trait, whose mean and sd move into it
                if population.mean is not ZERO:
                    intercept = intercept + slope * population.mean[trait]
                if population.sd is not ONE:
                    slope = slope * population.sd[trait]
            return call("step_logits", slope, intercept, theta)

        intercept = block.intercept
        if axes.family.kernel == "cumulative":
            first = axes.first_step[Span(ONE, axes.n_items)]
            # On a grid each item has one slope, but versions of items keep theirs only by step.
            (slope,) = block.slopes.reported or (block.slopes.by_link[first],)
            odds = call("bounded_odds", at_nodes(slope, intercept[first], axes.step_trait[first]))
            meaning = "odds of each item's first step at each node"
            odds = self._declare(f"odds{axes.suffix}", meaning, odds, axes.n_items, size)
            return call("cumulative_table", odds, intercept, axes.first_step, axes.step_item)
        logits = self._declare(
            f"logits{axes.suffix}",
            "logit of each step at each node",
            at_nodes(block.slopes.by_link, intercept, axes.step_trait),
            axes.n_steps,
            size,
        )
        if own := block.asymptotes[: len(axes.family.asymptotes)]:
            function = "guessing_table" if len(own) == 1 else "asymptote_table"
            return call(function, call("bounded_odds", logits), *own)
        extra = () if axes.one_step else (axes.first_step,)
        return call(f"{axes.family.kernel}_table", logits, *extra)


class PatternSets:
    """The data that list the response patterns seen in each testlet, or on each of two traits."""

    def __init__(self, model: Model) -> None:
        population = model.population
        testlets = population.sd_testlet
        n_sets = population.n_traits or (testlets.shape[0] if testlets else ZERO)
        what = "trait" if population.n_traits else "testlet"
        n_outcomes = count("n_set_outcomes", f"categories that occur, over all {what}s")
        width = count("pattern_width", f"the most categories that occur in one {what}")
        self.n_categories = derived_count(
            "n_categories",
            "over all items",
            total(size for b in model.blocks for size in (b.axes.n_items, b.axes.n_steps)),
        )
        self.first = boundaries("first_pattern", f"where each {what}'s patterns start", n_sets)
        self._arguments = (
            Variable(
                "pattern", "1 where a pattern has a row of item_table", "data", (N_PATTERNS, width)
            ),
            self.first,
            boundaries("first_set_outcome", f"where each {what}'s categories start", n_sets),
            positions("set_outcome", "the row of each column of pattern", n_outcomes),
        )

    def prob(self, log_prob: Expr) -> Expr:
        return call("pattern_prob", log_prob, *self._arguments)
