"""The joint plan in Stan: traits are parameters, and items are computed by vectorised calls."""

from dataclasses import replace
from functools import reduce
from itertools import accumulate, pairwise

from irtspec.codegen import tree
from irtspec.codegen.marginal import GridIntegral
from irtspec.codegen.persons import WITH_PERSONS, PersonTraits, theta_output
from irtspec.codegen.plan import ITEM_BUNDLES, WHITENED_LATENTS, Plan
from irtspec.codegen.tree import (
    Assign,
    Comment,
    Declare,
    For,
    If,
    Scope,
    Statement,
    Target,
    Tilde,
    local,
)
from irtspec.codegen.whitening import Whitened
from irtspec.model.blocks import Block
from irtspec.model.design import Design
from irtspec.model.expr import (
    ONE,
    ZERO,
    Expr,
    Span,
    Variable,
    boundaries,
    call,
    count,
    positions,
    run,
    total,
)
from irtspec.model.population import N_PERSONS
from irtspec.model.resolve import Model

BUNDLE_LISTS = {"person": "persons", "item": "items", "link": "slopes", "column": "latents"}


def sampled_trait(model: Model) -> Variable:
    population = model.population
    shape = (N_PERSONS, population.n_traits) if population.n_traits else (N_PERSONS,)
    units: tuple[Expr | None, Expr | None] = None, None
    if model.is_ctt:
        units = population.origin, population.unit
    elif floating := model.blocks[0].slopes.floating:
        units = -floating.shift, call("exp", -floating.log_unit)
    return Variable(
        "trait", "each person's theta", "parameter", shape, offset=units[0], multiplier=units[1]
    )


def trait_prior(trait: Expr, persons: PersonTraits) -> list[Statement]:
    cholesky = persons.population.cholesky
    if cholesky is None:
        return [Tilde(trait, "normal", (persons.mean, persons.sd))]
    density = call("correlated_normal_lpdf", (trait - persons.mean) / persons.sd, cholesky)
    scaling = ZERO if persons.sd is ONE else call("sum", call("log", persons.sd))
    return [Target(density - scaling, "the traits are multivariate normal")]


class _Responses:
    """One block's responses, sorted by item and then by category."""

    def __init__(self, block: Block, columns: list[list[int]]) -> None:
        self.block, axes = block, block.axes
        suffix, lowest = axes.suffix, ZERO if axes.one_step else ONE
        self.size = count(f"n_responses{suffix}", f"responses to {axes.family.name} items")
        self.first = boundaries(f"first_response{suffix}", "where each item's start", axes.n_items)
        self.person = positions(f"person{suffix}", "who gave each response", self.size)
        self.y = Variable(
            f"y{suffix}",
            "its category; sorted by item, then by category",
            "data",
            (self.size,),
            "int",
            lower=lowest,
        )
        flat = [column for item in columns for column in item]
        self.column = axes.index("column", "column of latent for each slope", axes.n_loadings, flat)
        self.first_loading = axes.runs("first_loading", "loadings", axes.loading_counts)
        links = (n * m for n, m in zip(axes.step_counts, axes.loading_counts, strict=True))
        self.first_link = axes.runs("first_link", "slopes", links)
        self.slope = local(
            f"slope{suffix}", "slope of each step", block.slopes.by_link, axes.n_links
        )
        self.intercept = local(
            f"intercept{suffix}", "intercept of each step", block.intercept, axes.n_steps
        )

    def log_lik(self, latent: Variable, item: Expr, responses: Span, one_column: bool) -> Expr:
        axes = self.block.axes
        own = Span(item, item)
        steps = own if axes.one_step else run(axes.first_step, item)
        loadings, links = own, steps
        if axes.several_latents:
            loadings, links = run(self.first_loading, item), run(self.first_link, item)
        persons = self.person[responses]
        return call(
            f"{axes.family.kernel}_item_lpmf",
            self.y[responses],
            latent[persons] if one_column else latent[persons, self.column[loadings]],
            self.slope[links],
            self.intercept[steps],
            *(each[item] for each in self.block.asymptotes),
        )

    def in_bundles(self, latent: Variable) -> Target:
        suffix, lists = self.block.axes.suffix, []
        n_bundles = count(f"n_bundles{suffix}", "bundles of items, computed as one")
        for name, what in BUNDLE_LISTS.items():
            size = count(f"n_bundle_{name}s{suffix}", f"{what} of bundles, in all")
            meaning = f"where each bundle's {what} start"
            lists.append(positions(f"bundle_{name}{suffix}", f"{what}, by bundle", size))
            lists.append(boundaries(f"first_bundle_{name}{suffix}", meaning, n_bundles))
        pattern = positions(f"bundle_pattern{suffix}", "each person's answers", lists[0].shape[0])
        return Target(
            call("binary_bundles_lpmf", pattern, latent, self.slope, self.intercept, *lists)
        )


def _testlet_pairs(design: Design) -> list[tuple[int, int]]:
    return sorted({(i.traits[0], i.testlet) for i in design.items if i.testlet is not None})


def latent_columns(design: Design) -> tuple[list[list[int]], int]:
    """For each item the columns of `latent` that its slopes multiply, and how many there are."""
    pairs = {pair: len(design.latents) + i for i, pair in enumerate(_testlet_pairs(design))}
    columns = []
    for item in design.items:
        first, *others = design.loadings(item)
        columns.append([first if item.testlet is None else pairs[first, item.testlet], *others])
    return columns, len(design.latents) + len(pairs)


class SampledTraits:
    """`latent` has a column for each trait, each specific trait, and each trait plus testlet."""

    def __init__(self, plan: Plan, persons: PersonTraits) -> None:
        model = plan.model
        self.model, self.persons, self._bundled = model, persons, ITEM_BUNDLES in plan.rules
        population, pairs = model.population, _testlet_pairs(model.design)
        n_pairs = count("n_pairs", "pairs of a trait and a testlet that items have", len(pairs))
        self._pair_trait = positions(
            "pair_trait", "trait of each pair", n_pairs, (t for t, _ in pairs)
        )
        self._pair_testlet = positions(
            "pair_testlet", "its testlet", n_pairs, (t for _, t in pairs)
        )
        self._sizes: dict[str, Expr] = {"trait": population.n_traits or ONE}
        if population.n_specifics:
            self._sizes["specific"] = population.n_specifics
        width = total(self._sizes.values())
        if population.sd_testlet:
            self._sizes["testlet"], width = population.sd_testlet.shape[0], width + n_pairs
        self.one_column = width is ONE
        columns, _ = latent_columns(model.design)
        self.responses = [
            _Responses(block, [columns[j] for j in block.axes.members]) for block in model.blocks
        ]
        terms = [variable for each in self.responses for variable in (each.slope, each.intercept)]
        self._setting_up: list[Statement] = [*map(Declare, terms)]
        self._jacobian: list[Statement] = []
        self.trait: Expr
        if WHITENED_LATENTS in plan.rules:
            whitened = Whitened(
                persons,
                total(self._sizes.values()),
                lambda latents: self._as_columns(self._split(latents)),
                width,
                terms,
            )
            self._setting_up += map(Declare, whitened.declarations)
            self._jacobian.append(whitened.jacobian)
            self._parts = self._split(whitened.latents)
            self.trait = (
                self._parts["trait"] if population.n_traits else whitened.latents[Span(), 1]
            )
        else:
            self.trait = sampled_trait(model)
            meaning = "each person's {} effects, standardised"
            self._parts = {
                name: Variable(f"{name}_raw", meaning.format(name), "parameter", (N_PERSONS, size))
                for name, size in self._sizes.items()
            } | {"trait": self.trait if population.n_traits else call("to_matrix", self.trait)}
        joined = self._as_columns(self._parts)
        self.latent = local("latent", "what slopes multiply", joined, N_PERSONS, width)
        self._joining: list[Statement] = [Declare(self.latent)]
        if isinstance(joined, Variable):
            self.latent, self._joining = joined, []

    def _split(self, latents: Expr) -> dict[str, Expr]:
        if len(self._sizes) == 1:
            return {"trait": latents}
        ends = pairwise(accumulate(self._sizes.values(), initial=ZERO))
        spans = (Span(before + 1, last) for before, last in ends)
        return {name: latents[Span(), span] for name, span in zip(self._sizes, spans, strict=True)}

    def _as_columns(self, parts: dict[str, Expr]) -> Expr:
        population, columns = self.model.population, [parts["trait"]]
        if "specific" in parts:
            sd, raw = population.sd_specific, parts["specific"]
            columns.append(raw if sd is ONE else call("diag_post_multiply", raw, sd))
        if population.sd_testlet:
            effects = call("diag_post_multiply", parts["testlet"], population.sd_testlet)
            columns.append(
                parts["trait"][Span(), self._pair_trait] + effects[Span(), self._pair_testlet]
            )
        return reduce(lambda left, right: call("append_col", left, right), columns)

    def likelihood(self) -> list[Statement]:
        item = tree.counter("j")
        effects = (raw for name, raw in self._parts.items() if name != "trait")
        statements = [
            *self._setting_up,
            *self._jacobian,
            *trait_prior(self.trait, self.persons),
            *(Tilde(call("to_vector", raw), "std_normal") for raw in effects),
            Comment("Likelihood: each item over the persons who answered it."),
            *self._joining,
        ]
        for each in self.responses:
            if self._bundled and each.block.axes.family.kernel == "binary":
                statements.append(each.in_bundles(self.latent))
                continue
            log_lik = each.log_lik(self.latent, item, run(each.first, item), self.one_column)
            statements.append(For(item, ONE, each.block.axes.n_items, (Target(log_lik),)))
        return statements

    def output(self, grid: GridIntegral) -> list[Statement]:
        """`trait` is always written, as the fit's draws of persons are read from it."""
        is_whitened, setting_up = bool(self._jacobian), self._setting_up
        trait = replace(sampled_trait(self.model), role="local") if is_whitened else self.trait
        on_grid = self.model.fits_a_grid
        *declared, asked = grid.output(trait) if on_grid else self._by_response(trait)
        assert isinstance(asked, If)
        if not is_whitened:
            return [*declared, asked if on_grid else If(WITH_PERSONS, (*setting_up, *asked.body))]
        assert isinstance(trait, Variable)
        recovered = (*setting_up, Assign(trait, self.trait))
        scopes = (Scope(recovered), asked) if on_grid else (Scope((*recovered, asked)),)
        return [Declare(trait), *declared, *scopes]

    def _by_response(self, trait: Expr) -> list[Statement]:
        theta, item = theta_output(self.model.population), tree.counter("j")
        response = tree.counter("r")
        size = WITH_PERSONS * total(each.size for each in self.responses)
        log_lik = local("log_lik", "each response's log likelihood, given the traits", None, size)
        body: list[Statement] = [*self._joining, Assign(theta, trait)]
        before: Expr = ZERO
        for each in self.responses:
            own = each.log_lik(self.latent, item, Span(response, response), self.one_column)
            assign = Assign(log_lik[before + response], own)
            responses = For(response, each.first[item], each.first[item + 1] - 1, (assign,))
            body.append(For(item, ONE, each.block.axes.n_items, (responses,)))
            before = before + each.size
        return [Declare(theta), Declare(log_lik), If(WITH_PERSONS, tuple(body))]
