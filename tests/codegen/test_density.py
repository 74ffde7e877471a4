"""Stan's log density and log_lik against the textbook's, with the programs run by cmdstanpy."""

from dataclasses import replace

import numpy as np
import pytest
from cmdstanpy import CmdStanModel
from scipy import special, stats

import irtspec as irt
from irtspec.codegen import batches
from irtspec.codegen.grid import Centre
from irtspec.codegen.lower import lower
from irtspec.codegen.plan import (
    ITEM_BUNDLES,
    PRINCIPAL_CHANGES,
    RULES,
    SPARSE_ROWS,
    SUFFICIENT_SCORES,
    WHITENED_LATENTS,
    plan,
)
from irtspec.codegen.printer import program
from irtspec.codegen.stan_data import StanData
from irtspec.data import bind
from irtspec.engine.build import build
from irtspec.model import floating
from irtspec.model.evaluate import evaluate
from irtspec.model.latent_posterior import latent_posteriors
from irtspec.model.parameters import parameters, reported_values
from irtspec.model.resolve import resolve
from tests import cases
from tests.textbook import Textbook

NORMAL_5, HALF_NORMAL = stats.norm(0, 5), stats.halfnorm(0, 2.5)
SLOPE, SIGNED_SLOPE = stats.lognorm(1), stats.norm(0, 2)
GUESSING, CEILING = stats.beta(5, 23), stats.beta(18, 2)


def default_priors(book):
    """Pairs of quantities and their log prior density."""
    design, pairs = book.design, []

    def add(values, distribution):
        if np.size(values):
            pairs.append((np.atleast_1d(values), np.sum(distribution.logpdf(values))))

    shared = set()
    for item, family in zip(design.items, book.families, strict=True):
        own = {name: book.all_of(name, [item.name]) for name in ("a", "d", "c", "u", "tau")}
        if family not in shared:
            add(own["a"], SIGNED_SLOPE if family == "nrm" or item.signed else SLOPE)
            add(own["tau"], NORMAL_5)
        shared |= {family} & {"1pl", "rsm"}
        if family == "rsm":
            add(book.all_of("location", [item.name]), NORMAL_5)
        else:
            add(np.diff(own["d"], prepend=0) if family in ("pcm", "gpcm") else own["d"], NORMAL_5)
        add(own["c"], GUESSING)
        add(own["u"], CEILING)
    origin, unit = design.score_mean, design.score_sd
    add(book.all_of("mean"), stats.norm(origin, 5 * unit))
    for name in ("sd", "sd_group", "sd_testlet", "sd_error"):
        add(book.all_of(name) / unit, HALF_NORMAL)
    spreads = [each.spread for each in design.covariates] * len(design.traits)
    add(book.all_of("coefficient") * spreads / unit, stats.norm(0, 2.5))
    for label, value in book.values.items():
        if label.parameter == "group_effect":
            sd = book.find("sd_group", term=label.term, dimension=label.dimension)
            add(value, stats.norm(0, sd))
    pairs.append((book.all_of("correlation"), np.linalg.slogdet(book.correlation())[1]))
    return pairs


def own_priors(book):
    mu, sigma = book.find("mu_a"), book.find("sigma_a")
    names = [f"q{number}" for number in range(1, 9)]
    positive, nominal = book.all_of("a", names[:6]), book.all_of("a", names[6:])
    steps = np.concatenate([np.diff(book.all_of("d", [name]), prepend=0) for name in names[3:6]])
    d = book.all_of("d", names[6:])
    logit = np.log(mu / (1 - mu))
    return [
        (positive, stats.truncnorm(-mu / sigma, np.inf, mu, sigma).logpdf(positive).sum()),
        (nominal, -(len(nominal) - 2) * np.log(sigma) - (nominal @ nominal) / (2 * sigma**2)),
        (book.all_of("b", names[:3]), 0),
        (steps, NORMAL_5.logpdf(steps).sum()),
        (d, NORMAL_5.logpdf(d).sum()),
        ([mu], stats.norm.logpdf(logit) - np.log(mu * (1 - mu))),
        ([sigma], stats.gamma(2).logpdf(sigma)),
    ]


def centred_priors(book):
    b = book.all_of("b", [f"q{number}" for number in range(1, 7)])
    assert book.all_of("b").sum() == pytest.approx(0, abs=1e-8)
    normal = np.hstack([b, book.all_of("location"), book.all_of("tau", ["q7"]), book.find("mean")])
    sds = np.append(book.all_of("sd"), book.all_of("sd_testlet"))
    return [(normal, NORMAL_5.logpdf(normal).sum()), (sds, HALF_NORMAL.logpdf(sds).sum())]


def partly_on_b(book):
    """Thresholds of some items have a prior on b, and the others keep the default on d."""
    a, b, d = book.all_of("a"), book.all_of("b", ["q1", "q2"]), book.all_of("d", ["q3", "q4", "q5"])
    assert (a < 0).any()
    return [
        (a, stats.norm(0, 2).logpdf(a).sum()),
        (b, stats.t(4, 0, 2).logpdf(b).sum()),
        (d, NORMAL_5.logpdf(d).sum()),
    ]


def guessing_on_b(book):
    priors = {"a": SLOPE, "b": stats.norm(0, 2), "c": GUESSING}
    return [(book.all_of(x), each.logpdf(book.all_of(x)).sum()) for x, each in priors.items()]


PARTLY_ON_B = (
    "grm(q1..q5)\ncategories 0..2 for q1, q3\nsigned *\nprior b ~ student_t(4, 0, 2) for q1, q2"
)
slow = pytest.mark.slow
CASES = [
    pytest.param(cases.EVERY_FAMILY, "marginal", default_priors, id="every family, marginal"),
    pytest.param(cases.SCORES, "marginal", default_priors, id="ctt, marginal"),
    pytest.param(cases.ONE_TRAIT, "marginal", default_priors, id="one trait, marginal"),
    pytest.param(cases.OWN_PRIORS, "marginal", own_priors, id="own priors", marks=slow),
    pytest.param(cases.EVERY_FAMILY, "joint", default_priors, id="every family, joint", marks=slow),
    pytest.param(cases.SCORES, "joint", default_priors, id="ctt, joint", marks=slow),
    pytest.param(cases.ONE_TRAIT, "joint", default_priors, id="one trait, joint", marks=slow),
    pytest.param(PARTLY_ON_B, "marginal", partly_on_b, id="signed, partly on b", marks=slow),
    pytest.param(
        "3pl\nprior b ~ normal(0, 2)", "marginal", guessing_on_b, id="3pl on b", marks=slow
    ),
    pytest.param(cases.CENTRED_ITEMS, "marginal", centred_priors, id="centred items", marks=slow),
    pytest.param(cases.TWO_TRAITS, "marginal", default_priors, id="two, marginal", marks=slow),
    pytest.param(cases.TWO_TRAITS, "joint", default_priors, id="two, joint", marks=slow),
    pytest.param(cases.MANY_LATENTS, "joint", default_priors, id="many latents", marks=slow),
]


class Case:
    def __init__(self, text, method, without=(), responses=None):
        simulation, small = cases.small_data(text)
        responses = small if responses is None else responses
        self.bound = bind(simulation.spec, responses, simulation.itemdata)
        self.model = resolve(simulation.spec, self.bound.design)
        self.data = StanData(plan(self.model, method, without), self.bound.responses, True)
        self.values = self.data.values()
        source = program(self.data.program)
        self.stan = CmdStanModel(exe_file=build(source, print).path)

    def draws(self, n_draws=3):
        """Points a short way from the start, with all that Stan computes from them."""
        run = self.stan.sample(
            self.values,
            inits=self.data.starts(np.random.default_rng(1)),
            chains=1,
            seed=1,
            iter_warmup=0,
            iter_sampling=n_draws,
            adapt_engaged=False,
            step_size=0.01,
            max_treedepth=4,
            sig_figs=16,
            show_progress=False,
        ).stan_variables()
        return [{name: values[i] for name, values in run.items()} for i in range(n_draws)]

    def point(self, draw):
        return {each.name: draw[each.name] for each in self.data.program.parameters}

    def log_density(self, draw, values=None):
        table = self.stan.log_prob(
            self.point(draw), values or self.values, jacobian=False, sig_figs=16
        )
        return table["lp__"].item()

    def book(self, values):
        named = dict(zip(self.model.labels, values, strict=True))
        return Textbook(self.model.spec, self.bound.design, self.bound.responses, named)

    def latents(self, draw):
        """Traits, standardised specific and testlet effects, and the log Jacobian of whitening."""
        model, design, data = self.model, self.model.design, self.values
        if "latent_raw" not in draw:
            return draw["trait"].reshape(design.n_persons, -1), np.zeros(0), np.zeros(0), 0
        known = data | self.point(draw)
        at, n_traits = parameters(model, reported_values(model, known)), len(design.traits)
        terms = [evaluate(x, known) for b in model.blocks for x in (b.slopes.by_link, b.intercept)]
        pairs = sorted({(i.traits[0], i.testlet) for i in design.items if i.testlet is not None})
        linear = np.zeros((len(design.items), len(design.latents) + len(pairs) + 1))
        added = data["term_weight"] * np.hstack([1, *terms])[data["term"] - 1]
        np.add.at(linear, (data["term_item"] - 1, data["term_column"] - 1), added)
        unit = np.diag([*[1] * n_traits, *at.sd_nuisance])
        in_testlets = [unit[trait] + unit[len(design.latents) + t] for trait, t in pairs]
        loadings = linear[:, :-1] @ np.vstack([unit[: len(design.latents)], *in_testlets])
        prior = np.eye(len(unit))
        prior[:n_traits, :n_traits] = np.linalg.inv(at.correlation * np.outer(at.sd[0], at.sd[0]))
        pull = at.person_mean(self.bound.responses) @ prior[:n_traits]
        flattening = data["start_flattening"] / np.sqrt(1 + 1.5 * (loadings**2).sum(axis=1))
        precision = prior + loadings.T * flattening @ loadings
        spread = np.linalg.inv(np.linalg.cholesky(precision))
        residual = data["score"] - flattening * linear[:, -1]
        latents = (residual @ loadings + pull) @ np.linalg.inv(precision)
        latents += draw["latent_raw"] @ spread
        parts = np.split(latents, [n_traits, len(design.latents)], axis=1)
        assert parts[0].ravel() == pytest.approx(draw["trait"].ravel())
        return *parts, len(latents) * np.linalg.slogdet(spread)[1]

    def log_jacobian(self, point, priors):
        """Of the map from what Stan samples to what the priors are stated on, by differences."""

        def stated(point):
            book = self.book(reported_values(self.model, self.values | point))
            return np.concatenate([quantities for quantities, _ in priors(book)])

        columns = []
        for name, value in point.items():
            if name in ("trait", "latent_raw"):
                continue
            for index in np.ndindex(np.shape(value)):
                if name == "cholesky" and index[0] <= index[1]:
                    continue
                ends = []
                for step in (1e-6, -1e-6):
                    moved = np.array(value)
                    moved[index] += step
                    if name == "cholesky":
                        np.fill_diagonal(moved, np.sqrt(1 - (np.tril(moved, -1) ** 2).sum(axis=1)))
                    ends.append(stated(point | {name: moved}))
                columns.append((ends[0] - ends[1]) / 2e-6)
        return np.linalg.slogdet(np.array(columns) @ np.array(columns).T)[1] / 2


@pytest.mark.parametrize(("text", "method", "priors"), CASES)
def test_stan_computes_the_textbook_density(text, method, priors):
    case = Case(text, method)
    model, responses = case.model, case.bound.responses
    gaps, densities = [], []
    for draw in case.draws():
        values = np.hstack([draw[variable.name] for variable in model.reported])
        assert reported_values(model, case.values | case.point(draw)) == pytest.approx(values)
        book = case.book(values)
        expected = sum(density for _, density in priors(book))
        expected += case.log_jacobian(case.point(draw), priors)
        if model.is_ctt or model.fits_a_grid:
            log_lik = book.marginal_log_lik()
            assert draw["log_lik"] == pytest.approx(log_lik, abs=1e-4)
            at = parameters(model, values)
            ((_, posterior),) = latent_posteriors(model, responses, at)
            assert posterior.log_lik(at) == pytest.approx(log_lik, abs=1e-4)
        if method == "marginal":
            expected += log_lik.sum()
        else:
            traits, *nuisances, log_jacobian = case.latents(draw)
            by_response = book.response_log_lik(traits, *nuisances)
            expected += log_jacobian + by_response.sum() + book.trait_log_density(traits)
            expected += sum(stats.norm.logpdf(each).sum() for each in nuisances)
            assert np.array_equal(draw["theta"], draw["trait"])
            if not (model.is_ctt or model.fits_a_grid):
                person, item = np.nonzero(responses.answered)
                order = np.lexsort((responses.y[person, item], item))
                assert draw["log_lik"] == pytest.approx(by_response[person, item][order])
        densities.append(expected)
        gaps.append(case.log_density(draw) - expected)
    assert np.ptp(densities) > 0.2
    assert np.ptp(gaps) < 1e-3


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(cases.ONE_TRAIT, id="one trait"),
        pytest.param(cases.TWO_TRAITS, id="two traits", marks=slow),
    ],
)
def test_generated_theta_follows_each_persons_posterior(text):
    case = Case(text, "marginal")
    run = case.stan.sample(
        case.values,
        inits=case.data.starts(),
        chains=1,
        seed=1,
        fixed_param=True,
        adapt_engaged=False,
        iter_warmup=0,
        iter_sampling=200,
        show_progress=False,
    )
    at = parameters(case.model, reported_values(case.model, case.values | case.data.starts()))
    ((_, posterior),) = latent_posteriors(case.model, case.bound.responses, at)
    mean, sd = posterior.summary([at], []).transpose(2, 0, 1)
    z = (run.stan_variable("theta").reshape(200, *mean.shape) - mean) / sd
    assert np.abs(z.mean(axis=0)).max() < 4.5 / np.sqrt(200)
    assert z.std() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    "rule",
    [x for x in RULES if x.methods == ("marginal",) and x not in (SPARSE_ROWS, PRINCIPAL_CHANGES)],
    ids=lambda rule: rule.name,
)
def test_a_rule_leaves_the_density_as_it_is(rule):
    simulation = irt.simulate("rasch" if rule is SUFFICIENT_SCORES else "2pl", 1500, seed=1)
    responses = simulation.responses.astype({f"q{j}": float for j in range(1, 21)})
    responses.loc[:700, "q1":"q7"] = responses.loc[1000:, "q12":] = np.nan
    bound = bind(simulation.spec, responses)
    model = resolve(simulation.spec, bound.design)
    densities, sizes = [], []
    # Most rules change only the data and the header, which is not worth another compile.
    header = lower(plan(model, "marginal")).header
    for without in ((), (rule,)):
        data = StanData(plan(model, "marginal", without), bound.responses)
        grid = data.grid_for([parameters(model, reported_values(model, {}))] * 3)
        values, source = data.values(grid), program(replace(data.program, header=header))
        stan = CmdStanModel(exe_file=build(source, print).path)
        points = [
            {name: x * scale for name, x in data.starts().items()} for scale in (0.97, 1, 1.03)
        ]
        densities.append([stan.log_prob(x, values, sig_figs=16)["lp__"].item() for x in points])
        rows, columns = np.diff(values["first_row"]), np.diff(values["first_column"])
        nodes = np.where(values["is_linear"], 1, values["last_node"] - values["first_node"] + 1)
        sizes.append((len(rows), (rows * columns * nodes).sum(), values["last_node"].sum()))
    assert sizes[0] != sizes[1]
    assert np.ptp(np.subtract(*densities)) < 5e-3


def test_a_kick_scales_the_gradient_and_leaves_the_density_as_it_is():
    case = Case(cases.ONE_TRAIT, "marginal")
    point = case.data.starts(np.random.default_rng(1))
    plain, kicked = (
        case.stan.log_prob(point, case.values | {"kick": kick}, sig_figs=16).to_numpy()[0]
        for kick in (1, 1.3)
    )
    assert kicked[0] == pytest.approx(plain[0], abs=1e-10)
    assert kicked[1:] == pytest.approx(1.3 * plain[1:])


def test_many_groups_are_batched_apart_without_changing_the_density(monkeypatch):
    densities, widths = [], []
    for smallest in (10, 1000):
        monkeypatch.setattr(batches, "_SMALLEST_STRATUM", smallest)
        monkeypatch.setattr(batches, "_GROUPS_PER_STRATUM", 2)
        case = Case(cases.ONE_TRAIT, "marginal")
        densities.append(case.log_density(case.data.starts()))
        widths.append(case.values["batch_width"])
    assert widths[0] < widths[1]
    assert densities[0] == pytest.approx(densities[1], abs=1e-8)


@pytest.fixture(scope="module")
def sparse():
    text = "gpcm(q1..q30) + 2pl(q31..q60) + group(school) + multigroup(country) + regress(age)"
    simulation = irt.simulate(text, 900, seed=1)
    responses, items = simulation.responses.copy(), [f"q{j}" for j in range(1, 61)]
    unseen = np.random.default_rng(0).random((900, 60)).argsort(axis=1) > 5
    unseen[800:], unseen[799] = unseen[0], True  # one booklet, and one person with no responses
    responses[items] = responses[items].mask(unseen)
    bound = bind(simulation.spec, responses)
    return resolve(simulation.spec, bound.design), bound.responses


@slow
def test_sparse_rows_leave_the_density_as_it_is(sparse):
    (model, responses), gradients, n_with_own_items = sparse, [], 798
    for without in ((), (SPARSE_ROWS, PRINCIPAL_CHANGES)):
        data = StanData(plan(model, "marginal", without), responses)
        values, point = data.values(), data.starts(np.random.default_rng(1))
        assert values.get("n_listed") == (None if without else n_with_own_items)
        stan = CmdStanModel(exe_file=build(program(data.program), print).path)
        gradients.append(stan.log_prob(point, values, sig_figs=16).to_numpy())
    assert gradients[0] == pytest.approx(gradients[1])


@slow
def test_held_terms_are_exact_at_the_centre_and_err_less_as_they_get_fewer(sparse):
    model, responses = sparse
    data, rng = StanData(plan(model, "marginal"), responses), np.random.default_rng(1)
    stan = CmdStanModel(exe_file=build(program(data.program), print).path)
    points = [data.starts(), *(data.starts(rng, 0.05) for _ in range(5))]
    at = [parameters(model, reported_values(model, data.values() | x)) for x in points]
    grid = data.grid_for(at)

    def densities(centre):
        values = data.values(replace(grid, centre=centre))
        return np.vstack([stan.log_prob(x, values, sig_figs=16) for x in points])

    exact, errors = densities(None), []
    for n_terms in (1, 3, 6):
        gaps = densities(Centre(at[:3], n_terms)) - exact
        assert np.abs(gaps[0, 1:]).max() < 1e-6
        errors.append(np.abs(gaps[1:, 0] - gaps[0, 0]).max())
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    assert errors[2] < 1e-3 * np.ptp(exact[:, 0])


@slow
def test_a_sparse_designs_own_coordinates_give_the_textbook_density():
    simulation = irt.simulate("2pl", 1500, 60, seed=1)
    items = [f"q{j}" for j in range(1, 61)]
    y, rng = simulation.responses[items], np.random.default_rng(0)
    aim, theta = np.linspace(-1.5, 1.5, 60), stats.zscore(y.sum(axis=1).to_numpy())
    unseen = np.abs(theta[:, None] - aim + rng.normal(0, 0.5, y.shape)).argsort().argsort() > 4
    case = Case("2pl", "marginal", responses=y.mask(unseen))
    assert np.corrcoef(case.values["taker_mean"], aim)[0, 1] > 0.8
    gaps = []
    for point in (case.data.starts(rng) for _ in range(3)):
        assert set(point) == {"a_bent", "d_flat"}
        book = case.book(reported_values(case.model, case.values | point))
        expected = sum(density for _, density in default_priors(book))
        expected += case.log_jacobian(point, default_priors) + book.marginal_log_lik().sum()
        gaps.append(case.log_density(point) - expected)
    assert np.ptp(gaps) < 1e-3


@slow
def test_whitening_leaves_the_density_as_it_is():
    whitened, plain = (Case(cases.TWO_TRAITS, "joint", x) for x in ((), (WHITENED_LATENTS,)))
    gaps = [
        whitened.log_density(draw) - whitened.latents(draw)[-1] - plain.log_density(draw)
        for draw in whitened.draws()
    ]
    assert np.abs(gaps).max() < 1e-6


@slow
def test_bundles_leave_the_density_as_it_is():
    text = "2pl(q1..q14) + dims(A: q1..q9, B: q7..q14)"
    bundled, plain = (Case(text, "joint", (WHITENED_LATENTS, *x)) for x in ((), (ITEM_BUNDLES,)))
    assert set(np.diff(bundled.values["first_bundle_item"])) == {1, 2, 3}
    assert "bundle_pattern" not in plain.values
    point = plain.data.starts(np.random.default_rng(1))
    ours, theirs = (x.stan.log_prob(point, x.values, sig_figs=16) for x in (bundled, plain))
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy())


@slow
def test_a_floating_scale_integrates_out_to_the_plain_density(monkeypatch):
    plain = Case("grm", "marginal")
    monkeypatch.setattr(floating, "SHORTEST_TEST", 0)
    case = Case("grm", "marginal")
    known, item = case.values, case.values["step_item"] - 1
    is_first = np.diff(item, prepend=-1) > 0

    def at(a, d, log_unit, shift):
        """The log density of a, d and these two, from that of the sampled coordinates."""
        working = a / np.exp(log_unit)
        stretch = np.sqrt(1 + working[item] ** 2 / 3)
        flat = (d - a[item] * shift) / stretch
        point = {"a_working": working, "log_unit": log_unit, "shift": shift}
        point |= {"d_first": flat[is_first], "d_gap": -np.diff(flat, prepend=0)[~is_first]}
        return case.log_density(point) - len(a) * log_unit - np.log(stretch).sum()

    gaps, steps = [], known["slack"] * np.linspace(-4.5, 4.5, 7)
    for scale, moved in ((1, 0), (1.6, 0.5), (0.7, -0.8)):
        start = plain.data.starts()
        point = start | {"a": start["a"] * scale, "d_first": start["d_first"] + moved}
        a, d = point["a"], evaluate(plain.model.blocks[0].intercept, plain.values | point)
        terms = []
        for log_unit in np.log(a).mean() - known["log_a_pin"] + steps:
            stretch = np.sqrt(1 + (a[item] / np.exp(log_unit)) ** 2 / 3)
            rate = np.mean(a[item] / stretch)
            shifts = (np.mean(d / stretch) - known["d_flat_pin"] + steps) / rate
            terms += [at(a, d, log_unit, shift) - np.log(rate) for shift in shifts]
        expected = plain.log_density(point) - np.log(1 + a[item] ** 2 / 3).sum() / 2
        gaps.append(special.logsumexp(terms) - expected)
    assert np.ptp(gaps) < 1e-4


@slow
def test_weighted_scores_carry_categories_groups_and_covariates():
    text = "gpcm(q1..q4) + nrm(q5..q8) + group(school) + regress(age)"
    simulation = irt.simulate(text, 600, seed=1)
    responses = simulation.responses
    bound = bind(simulation.spec, responses)
    data = StanData(plan(resolve(simulation.spec, bound.design), "marginal"), bound.responses)
    values, point = data.values(), data.starts(np.random.default_rng(1))
    stan = CmdStanModel(exe_file=build(program(data.program), print).path)
    assert values["is_linear"].any()
    scored, plain = (
        stan.log_prob(point, values | {"is_linear": values["is_linear"] * on}, sig_figs=16)
        for on in (1, 0)
    )
    assert scored.to_numpy() == pytest.approx(plain.to_numpy())


def test_slopes_past_the_range_of_exp_give_a_finite_gradient():
    case = Case(cases.EVERY_FAMILY, "marginal")
    point = case.data.starts()
    steep = {name: 200 * x for name, x in point.items() if name.startswith("a_")}
    assert len(steep) == 7
    table = case.stan.log_prob(point | steep, case.values, jacobian=False)
    assert np.isfinite(table.to_numpy()).all()
