"""The rule `whitened-latents` in Stan: persons sampled about where a linear model puts them.

When a slope, an intercept or a correlation moves, every person's posterior moves with it, and
sampling them as they are makes that slow. A linear factor model of the item scores predicts most
of that movement. The map is one to one however poor the prediction, so the posterior is exact.
"""

from collections.abc import Callable, Sequence

from irtspec.codegen.persons import PersonTraits, for_each_person
from irtspec.codegen.tables import stacked
from irtspec.codegen.tree import Target, local
from irtspec.model.expr import ONE, ZERO, Expr, Span, Variable, call, count, positions
from irtspec.model.population import N_PERSONS

RAW = "latent_raw"
FLATTENING = 1.5
"""Times a logistic item's information, this is about a third of its squared slope."""


class Whitened:
    """`latents` has a column for each trait, then for each standardised effect.

    `as_columns` maps such a matrix to the `n_columns` that slopes multiply, and `terms` are the
    blocks' slopes and intercepts.
    """

    def __init__(
        self,
        persons: PersonTraits,
        n_latents: Expr,
        as_columns: Callable[[Expr], Expr],
        n_columns: Expr,
        terms: Sequence[Expr],
    ) -> None:
        population = persons.population
        n_traits, n_scores = population.n_traits or ONE, count("n_scores", "number of items in all")
        n_terms = count("n_terms", "slopes and intercepts that the linear model draws on")
        weight = Variable("term_weight", "what each adds to it", "data", (n_terms,))
        weighted = (
            weight
            * stacked((ONE, *terms))[positions("term", "which it is; the first is 1", n_terms)]
        )
        linear = local(
            "linear",
            "a linear model of each item's score: its slopes, and last its mean",
            call(
                "scattered",
                weighted,
                positions("term_item", "its item", n_terms),
                positions("term_column", "its column of linear", n_terms),
                n_scores,
                n_columns + 1,
            ),
            n_scores,
            n_columns + 1,
        )
        mixing = as_columns(call("identity_matrix", n_latents))
        loadings = linear[Span(), Span(ONE, n_columns)] @ call("transpose", mixing)
        loadings = local("loadings", "those slopes on each latent", loadings, n_scores, n_latents)
        sd = population.sd
        if sd.scalar:
            sd = call("rep_vector", sd, n_traits)
        elif population.n_levels:  # the reference level stands for all
            sd = call("transpose", call("to_matrix", sd, population.n_levels, n_traits)[1])
        cholesky = population.cholesky or call("identity_matrix", 1)
        prior = call("latent_precision", cholesky, sd, n_latents)
        prior = local("precision", "of a person's latents, a priori", prior, n_latents, n_latents)
        at_start = Variable(
            "start_flattening", "makes flattening 1 at the start", "data", (n_scores,)
        )
        flattening = local(
            "flattening",
            "a steeper item is informative over less of the scale",
            at_start / call("sqrt", FLATTENING * call("rows_dot_self", loadings) + 1),
            n_scores,
        )
        information = call("transpose", loadings) @ call("diag_pre_multiply", flattening, loadings)
        root = call("cholesky_decompose", prior + information)
        root = local("root", "of their posterior precision", root, n_latents, n_latents)
        pull = call("rep_matrix", 0, N_PERSONS, 0)
        if persons.mean is not ZERO:
            traits = Span(ONE, n_traits)
            pull = call("to_matrix", for_each_person(persons.mean)) @ prior[traits, traits]
        raw = Variable(RAW, "each person's latents, whitened", "parameter", (N_PERSONS, n_latents))
        score = Variable(
            "score", "item scores, in units of their noise", "data", (N_PERSONS, n_scores)
        )
        centre = flattening * linear[Span(), n_columns + 1]
        self.latents = local(
            "effects",
            "each person's traits, then their standardised effects",
            call("from_linear_model", raw, score, centre, loadings, root, pull),
            *raw.shape,
        )
        self.declarations = [linear, loadings, prior, flattening, root, self.latents]
        log_volume = call("sum", call("log", call("diagonal", root)))
        self.jacobian = Target(
            -N_PERSONS * log_volume, "Jacobian: the latents are sampled whitened"
        )
