"""Stan's log density against the textbook's, for held parameters, versions, weights and classes."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from irtspec.model.expr import Label
from irtspec.model.latent_posterior import latent_posteriors
from irtspec.model.parameters import parameters, reported_values
from tests.codegen.test_density import HALF_NORMAL, NORMAL_5, Case
from tests.textbook import Textbook

LOGNORMAL, GUESSING = stats.lognorm(1), stats.beta(5, 23)
slow = pytest.mark.slow


def under(distribution, *values):
    values = np.hstack(values)
    return values, distribution.logpdf(values).sum()


def names(first, last):
    return [f"q{number}" for number in range(first, last + 1)]


HELD = """grm(q1..q4) + 4pl(q5..q8) + gpcm(q9, q10)
categories 0..2 for q3, q9
categories 0..5 for q2
fix q1.b3 = 0.8
fix q2.b2 = -0.5
fix q2.b5 = 1.5
fix q5.c = 0.2
fix q6.u = 0.9
fix q10.d2 = 0.4
equal b for q3, q4
equal c
equal a for q1, q5, q9
prior b ~ normal(0.5, 2) for q1..q4
"""


def held_priors(book):
    b, a, c, u = (book.all_of(name) for name in "bacu")
    assert (b[2], b[4], b[7], c[0], u[1]) == (0.8, -0.5, 1.5, 0.2, 0.9)
    assert np.array_equal(b[8:10], b[10:12]) and a[0] == a[4] == a[8] and c[1] == c[2] == c[3]
    assert all((np.diff(book.all_of("b", [name])) > 0).all() for name in names(1, 4))
    steps = [np.diff(book.all_of("d", [name]), prepend=0) for name in names(9, 10)]
    return [
        under(stats.norm(0.5, 2), b[[0, 1, 3, 5, 6, 10, 11, 12]]),
        under(LOGNORMAL, np.delete(a, [4, 8])),
        under(
            NORMAL_5, book.all_of("d", names(5, 8)), steps[0], steps[1][[0, 2]], book.find("mean")
        ),
        under(GUESSING, c[1]),
        under(stats.beta(18, 2), u[[0, 2, 3]]),
        under(HALF_NORMAL, book.find("sd")),
    ]


SHIFTED = """3pl(q1..q4) + gpcm(q5, q6) + grm(q7, q8) + lltm(rule, residual=true)
+ dif(gender, slope=true) + facet(rater, random=true) + weights(w)"""


def shifted_priors(book):
    design = book.design
    location = np.append(book.all_of("b", names(1, 4)), book.all_of("location"))
    offsets = [book.all_of("b", [q]) - book.all_of("location", [q]) for q in names(5, 8)]
    assert np.sum(offsets, axis=1) == pytest.approx(0, abs=1e-9)
    intercept, *effects = book.all_of("coefficient")
    centres, spreads = np.array([(each.centre, each.spread) for each in design.features]).T
    x = np.array([item.features for item in design.items]) + centres
    severity, sd = book.all_of("severity"), book.find("sd_severity")
    for centred in (severity, book.all_of("dif_b"), book.all_of("dif_a")):
        assert centred.sum() == pytest.approx(0, abs=1e-9)
    return [
        under(LOGNORMAL, book.all_of("a")),
        under(GUESSING, book.all_of("c")),
        under(stats.norm(intercept + x @ effects, book.find("sd_residual")), location),
        under(NORMAL_5, *offsets, intercept + centres @ effects, book.all_of("mean")),
        under(stats.norm(0, 2.5), effects * spreads),
        under(HALF_NORMAL, book.all_of("sd"), sd, book.find("sd_residual")),
        under(stats.t(3, 0, 0.25), book.all_of("dif_b")),
        under(stats.t(3, 0, 0.15), book.all_of("dif_a")),
        (severity, stats.norm(0, sd).logpdf(severity).sum() + np.log(sd)),
    ]


GROWING = "2pl(q1..q4) + grm(q5, q6) + occasion(wave) + facet(rater) + dif(gender, items=q2, q5)"


def growing_priors(book):
    return [
        under(LOGNORMAL, book.all_of("a")),
        under(NORMAL_5, book.all_of("d"), book.all_of("mean")),
        under(HALF_NORMAL, book.all_of("sd")),
        under(stats.norm(0, 2.5), book.all_of("severity")),
        under(stats.norm(0, 1), book.all_of("dif_b")),
        (book.all_of("correlation"), np.log(1 - book.find("correlation") ** 2)),
    ]


def class_priors(book):
    shares, p = book.all_of("class_share"), book.all_of("p")
    spreads = [each.spread for each in book.design.covariates]
    return [
        (shares, stats.dirichlet([2] * len(shares)).logpdf(shares)),
        (p, 0),
        under(NORMAL_5, book.all_of("b"), book.all_of("mean")),
        under(LOGNORMAL, book.all_of("a")),
        under(HALF_NORMAL, book.all_of("sd"), book.all_of("sd_testlet")),
        under(stats.norm(0, 2.5), book.all_of("coefficient") * spreads),
    ]


def as_given(values, design):
    """Parameters for each version of an item, under the version's own name."""
    if not design.versions:
        return values
    given = {label: value for label, value in values.items() if not label.item}
    for column, version in zip(design.items, design.versions, strict=True):
        name = design.plain_items[version.item].name
        level = design.dif.levels[version.level]
        shift = values.get(Label("dif_b", name, level=level), 0)
        for facet, rater in zip(design.facets, version.raters, strict=True):
            shift += values[Label("severity", term=facet.name, level=facet.levels[rater])]
        for label, value in values.items():
            if label.item == name and label.parameter[0] in "abc":
                value += shift * (label.parameter[0] == "b")
                if label.parameter == "a":
                    value *= np.exp(values.get(Label("dif_a", name, level=level), 0))
                given[label._replace(item=column.name)] = value
    return given


def class_log_lik(case, values, name):
    own = {
        label._replace(level=label.level.removesuffix(name).removesuffix(":")): value
        for label, value in values.items()
        if "class" not in label.level or label.level.endswith(name)
    }
    responses = case.bound.responses
    book = Textbook(case.model.spec, case.bound.design, responses, own)
    if not len(book.all_of("p")):
        assert book.all_of("b").sum() == pytest.approx(0, abs=1e-8)
        return np.log(book.find("class_share")) + book.marginal_log_lik()
    by_item = np.log(np.where(responses.y == 1, book.all_of("p"), 1 - book.all_of("p")))
    return np.log(book.find("class_share")) + (by_item * responses.answered).sum(axis=1)


class DesignCase(Case):
    def book(self, values):
        """Of the plain items, for the priors."""
        named = dict(zip(self.model.labels, values, strict=True))
        return Textbook(self.model.spec, self.bound.design.plain, self.bound.responses, named)


@pytest.mark.parametrize(
    ("text", "method", "priors"),
    [
        pytest.param(HELD, "marginal", held_priors, id="held", marks=slow),
        pytest.param(SHIFTED, "marginal", shifted_priors, id="shifted", marks=slow),
        pytest.param(GROWING, "joint", growing_priors, id="growing", marks=slow),
        pytest.param("rasch + mixture(2)", "marginal", class_priors, id="mixture", marks=slow),
        pytest.param(
            "2pl(q1..q7) + mixture(2) + regress(age) + multigroup(g) + testlet(T: q1..q3)",
            "marginal",
            class_priors,
            id="mixture with structure",
            marks=slow,
        ),
        pytest.param("rasch + classes(3)", "marginal", class_priors, id="classes", marks=slow),
    ],
)
def test_stan_computes_the_textbook_density(text, method, priors):
    case = DesignCase(text, method)
    model, design, responses = case.model, case.bound.design, case.bound.responses
    gaps, densities = [], []
    for draw in case.draws():
        values = np.hstack([draw[variable.name] for variable in model.reported])
        assert reported_values(model, case.values | case.point(draw)) == pytest.approx(values)
        named = dict(zip(model.labels, values, strict=True))
        expected = sum(density for _, density in priors(case.book(values)))
        expected += case.log_jacobian(case.point(draw), priors)
        book = Textbook(model.spec, design, responses, as_given(named, design))
        if method == "joint":
            expected += book.response_log_lik(draw["trait"], None, None).sum()
            expected += book.trait_log_density(draw["trait"]) + case.latents(draw)[-1]
        else:
            if model.classes:
                by_class = [class_log_lik(case, named, name) for name in model.classes.names]
                log_lik = logsumexp(by_class, axis=0)
                assert pytest.approx(np.exp(by_class - log_lik), abs=1e-4) == draw["membership"].T
            else:
                log_lik = book.marginal_log_lik()
            assert draw["log_lik"] == pytest.approx(log_lik, abs=1e-4)
            at = parameters(model, values)
            ((_, posterior),) = latent_posteriors(model, responses, at)
            assert posterior.log_lik(at) == pytest.approx(log_lik, abs=1e-4)
            expected += np.average(log_lik, weights=responses.weights) * len(log_lik)
        densities.append(expected)
        gaps.append(case.log_density(draw) - expected)
    assert np.ptp(densities) > 0.2
    assert np.ptp(gaps) < 1e-3
