"""Effective draws per CPU second: the terms that the peers lack, each beside hand-written Stan.

    python benchmarks/terms.py             every case
    python benchmarks/terms.py fix dif     some of them

Baselines get the same compiler, `--O1` and allocator settings, and Stan's own adaptation.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import irtspec as irt
from irtspec.engine.build import build
from irtspec.engine.progress import Progress
from irtspec.engine.stan import Adaptation, Chain, Stan
from irtspec.engine.verdict import mixing
from irtspec.model.latent_posterior import latent_posteriors
from irtspec.model.parameters import by_variable, parameters

HERE = Path(__file__).parent
SPECS = HERE.parent / "specs"
SEED = 1
BASELINE_CHAINS = 2
ITERATIONS = 300
"""Of a baseline's warm-up, and again of its sampling."""


@dataclass
class Case:
    spec: irt.Spec
    persons: int
    items: int
    baseline: str


CASES = {
    "fix": Case(irt.parse("3pl\nfix c = 0.2"), 1000, 20, "vector_3pl_held_c"),
    "equal": Case(irt.parse("3pl\nequal c"), 1000, 20, "vector_3pl_held_c"),
    "anchor": Case(
        irt.model("2pl").anchor(SPECS / "data" / "first_form_bank.csv"),
        1000,
        20,
        "vector_2pl_anchored",
    ),
    "dif": Case(irt.parse("2pl + dif(gender)"), 1000, 20, "vector_2pl_dif"),
    "facet": Case(irt.parse("pcm + facet(rater)"), 500, 5, "long_pcm_facet"),
    "lltm": Case(irt.parse("rasch + lltm(rule + format)"), 1000, 20, "vector_lltm"),
    "occasion": Case(irt.parse("2pl + occasion(wave)"), 1000, 12, "vector_2pl_growth"),
    "weights": Case(irt.parse("2pl + weights(w)"), 1000, 20, "quadrature_2pl_weights"),
    "mixture": Case(irt.parse("rasch + mixture(2)"), 1000, 20, "loop_mixture_rasch"),
    "classes": Case(irt.parse("rasch + classes(3)"), 1000, 10, "loop_classes"),
}


def baseline_data(fit):
    versions, given = fit.model.design.versions, fit.stored.responses
    design, responses = fit.model.design.plain, fit.form.stored.responses
    anchors = [item.fixed for item in design.items if "d" in item.fixed]
    person, column = np.nonzero(given.answered & bool(design.facets))
    return {
        "N": design.n_persons,
        "J": len(design.items),
        "K": len(design.items[0].categories),
        "y": responses.y,
        "y_by_item": responses.y.T,
        "c_known": design.items[0].fixed.get("c", [0])[0],
        "n_anchors": len(anchors),
        "a_known": [each["a"][0] for each in anchors],
        "d_known": [each["d"][0] for each in anchors],
        "focal": responses.level,
        "n_features": len(design.features),
        "features": np.array([item.features for item in design.items]),
        "feature_sd": [each.spread for each in design.features],
        "weight": [] if given.weights is None else given.weights,
        "y_by_version": given.y.T,
        "n_raters": sum(len(facet.levels) for facet in design.facets),
        "n_responses": len(person),
        "person": person + 1,
        "item": [versions[each].item + 1 for each in column],
        "rater": [versions[each].raters[0] + 1 for each in column],
        "response": given.y[person, column],
    }


def start_in_posterior(fit, source):
    """One of irtspec's draws, under the baseline's names. It spares a baseline a stuck start."""
    model, values = fit.model, fit.stored.values[0, -1]
    at, rng = parameters(model, values), np.random.default_rng(SEED)
    chunks = latent_posteriors(model, fit.stored.responses, at)
    latents = np.vstack([posterior.draw(at, rng) for _, posterior in chunks])
    theta = latents[:, :1]
    start = {name.removeprefix("hyper_"): x for name, x in by_variable(model, values).items()}
    start["theta"] = theta if "matrix[N, 1] theta" in source else theta[:, 0]
    declared = re.findall(r"\w+", source.partition("\nparameters {")[2].partition("}")[0])
    return {name: value for name, value in start.items() if name in declared}


def run_baseline(name, fit):
    """Least ESS, CPU seconds, and the largest gap from irtspec's means in Monte Carlo errors."""
    progress = Progress()
    source = (HERE / "baselines" / f"{name}.stan").read_text()
    executable = build(source, progress.say, optimise=True)
    with TemporaryDirectory() as folder:
        stan = Stan(executable, Path(folder), np.random.default_rng(SEED), progress)
        chains = [Chain(start_in_posterior(fit, source), 0.1, None)] * BASELINE_CHAINS
        adaptation = Adaptation(ITERATIONS, 0.8, of_metric=True)
        runs = stan.sample(stan.write(baseline_data(fit)), chains, ITERATIONS, name, adaptation)
    ours, theirs, first = [], [], 0
    for variable in fit.model.reported:
        size = len(variable.labels)
        draws = np.array([run.output[variable.name.removeprefix("hyper_")] for run in runs])
        if draws.shape[-1] == size:
            ours += range(first, first + size)
            theirs.append(draws)
        first += size
    theirs = np.concatenate(theirs, axis=-1)
    ess, values = mixing(theirs).ess_bulk, fit.stored.values[..., ours]
    error = values.std(axis=(0, 1)) * np.sqrt(1 / ess + 1 / fit.stored.mixing.ess_bulk[ours])
    gap = np.abs(theirs.mean(axis=(0, 1)) - values.mean(axis=(0, 1))) / error
    return np.nanmin(ess), stan.cpu_seconds, np.nanmax(gap)


def main(names):
    print("| Case | irtspec | Baseline | Its rate | Its least ESS | Speed-up | Largest gap |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name in names or CASES:
        case = CASES[name]
        data = case.spec.simulate(case.persons, case.items, seed=SEED)
        fit = data.spec.fit(data.responses, data.itemdata, seed=SEED, progress=False)
        assert fit.converged
        rate = fit.record.diagnostics.min_ess / fit.record.seconds.sampling_cpu
        ess, seconds, gap = run_baseline(case.baseline, fit)
        print(
            f"| `{name}`, {case.persons:,} x {case.items} | {rate:,.0f} | `{case.baseline}` "
            f"| {ess / seconds:.3g} | {ess:.0f} | {rate * seconds / ess:,.0f}x | {gap:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
