"""The engine's safeguards, each provoked on purpose."""

from dataclasses import replace

import numpy as np
import pytest

import irtspec as irt
from irtspec.codegen.grid import Centre
from irtspec.codegen.plan import plan
from irtspec.data import bind
from irtspec.engine import grid_choice, memory, sampler, tuning, warm_start
from irtspec.engine.verdict import Verdict, mixing
from irtspec.model.expr import Label
from irtspec.model.resolve import resolve


@pytest.fixture(scope="module")
def responses():
    return irt.simulate("2pl", 400, 12, seed=3).responses


@pytest.fixture(scope="module")
def usual(responses):
    return irt.fit("2pl", responses, seed=1)


def assert_same_posterior(fit, usual):
    assert fit.converged
    gaps = (fit.items["mean"] - usual.items["mean"]) / usual.items.sd
    assert gaps[fit.items.parameter != "b"].abs().max() < 0.2


def test_a_coarse_grid_is_found_out_and_refined(responses, usual, monkeypatch, capsys):
    def too_coarse(stan, data, exact, draws):
        return grid_choice.written(stan, data, exact.scaled(3.5))

    monkeypatch.setattr(warm_start, "coarsest", too_coarse)
    fit = irt.fit("2pl", responses, seed=2)
    assert "will be refined" in capsys.readouterr().err
    assert fit.record.grid["error"] <= grid_choice.MAX_ERROR
    assert_same_posterior(fit, usual)


@pytest.mark.slow
def test_too_few_terms_are_found_out_and_more_are_computed(monkeypatch, capsys):
    def too_few(stan, data, chosen, draws):
        centre = Centre(grid_choice.as_parameters(data, draws)[:3], 2)
        return grid_choice.written(stan, data, replace(chosen.grid, centre=centre))

    monkeypatch.setattr(warm_start, "with_fewest_terms", too_few)
    y = irt.simulate("2pl", 6000, 130, seed=3).responses.filter(like="q")
    y = y.where(np.random.default_rng(0).random(y.shape).argsort(axis=1) < 12)
    with pytest.warns(irt.ConvergenceWarning):
        fit = irt.fit("2pl", y, seed=1, plan="marginal", chains=1, draws=60)
    assert "will be refined" in capsys.readouterr().err
    assert fit.record.grid["terms"] > 2
    assert fit.record.grid["error"] <= grid_choice.MAX_ERROR


def test_long_steps_give_the_same_posterior_in_fewer_steps(monkeypatch):
    responses = irt.simulate("2pl", 1500, 12, seed=3).responses
    fit = irt.fit("2pl", responses, seed=1, draws=2000)
    monkeypatch.setattr(tuning, "lengthened", lambda *arguments: None)
    plain = irt.fit("2pl", responses, seed=1, draws=2000)
    assert fit.stored.statistics["n_steps"].max() == 3 < plain.stored.statistics["n_steps"].mean()
    assert_same_posterior(fit, plain)
    # Were the draws to follow the scaled gradient, their sds would be 13% too small.
    ratios = (fit.items.sd / plain.items.sd)[fit.items.parameter != "b"]
    assert ratios.mean() == pytest.approx(1, abs=0.02)


def test_without_a_usable_grid_the_traits_are_sampled(responses, usual, monkeypatch):
    monkeypatch.setitem(grid_choice.MOST_NODES, 1, 5)
    fit = irt.fit("2pl", responses, seed=2)
    assert fit.record.plan == "joint"
    assert_same_posterior(fit, usual)
    with pytest.raises(irt.SamplingError, match="joint plan"):
        irt.fit("2pl", responses, plan="marginal")


def test_a_misleading_mode_falls_back_to_full_adaptation(responses, usual, monkeypatch, capsys):
    def misled(*arguments):
        start = warm_start.warm_start(*arguments)
        metric = np.diag(np.logspace(-6, 4, 24))
        return replace(start, chains=[replace(chain, metric=metric) for chain in start.chains])

    monkeypatch.setattr(sampler, "warm_start", misled)
    fit = irt.fit("2pl", responses, seed=2)
    assert "adapts from scratch" in capsys.readouterr().err
    assert_same_posterior(fit, usual)


def test_sampling_extends_itself_up_to_its_limit(responses, monkeypatch):
    monkeypatch.setattr(sampler, "_FIRST_DRAWS", 100)
    assert irt.fit("2pl", responses, seed=2).record.diagnostics.draws > 100
    monkeypatch.setattr(sampler, "MAX_DRAWS", 160)
    with pytest.warns(irt.ConvergenceWarning, match="Not converged after 4 chains of 40 draws"):
        assert not irt.fit("2pl", responses, seed=2).converged


def test_awkward_data_are_fitted_and_named(responses):
    awkward = responses.astype(float).assign(q1=1, q2=np.nan, id=responses.id)
    awkward.iloc[0, 1:] = np.nan
    fit = irt.fit("2pl", awkward, seed=1)
    assert fit.converged
    assert all(any(name in note for note in fit.notes) for name in ("q1", "q2"))
    nobody = fit.persons.iloc[0]
    assert (nobody["mean"], nobody.sd, nobody.n_responses) == pytest.approx((0, 1, 0), abs=1e-3)
    unseen = fit.items.query("item == 'q2' and parameter == 'd'").iloc[0]
    assert unseen["mean"] == pytest.approx(0, abs=0.8)
    assert unseen.sd == pytest.approx(5, rel=0.12)


def verdict(values, n_divergent=0):
    divergent = np.zeros(values.shape[:2])
    divergent[0, :n_divergent] = 1
    return Verdict.of((Label("a", "q1"), Label("sd")), mixing(values), divergent)


def test_the_verdict_names_what_is_wrong():
    values = np.random.default_rng(0).normal(size=(4, 500, 2))
    assert "Converged" in str(verdict(values)) and "No divergences" in str(verdict(values))
    assert verdict(values, 2).converged
    assert not verdict(values, 30).converged
    assert "30 of 2,000 transitions diverged" in str(verdict(values, 30))
    assert not verdict(np.ones_like(values)).converged
    values[0, :, 0] += 1
    assert "The chains disagree" in str(verdict(values))
    assert "for a of q1" in str(verdict(values))


def test_a_fit_too_large_for_memory_is_refused_at_once(responses):
    spec = irt.parse("2pl")
    huge = replace(bind(spec, responses).design, n_persons=10**9)
    with pytest.raises(irt.OptionError, match=r"GB of memory.*marginal plan"):
        memory.check_memory(plan(resolve(spec, huge), "joint"), 4, None)
