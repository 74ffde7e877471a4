"""One replication: simulate, fit, and set the estimates beside the truth."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from irtspec.api import fitting
from irtspec.api.simulation import Simulation, simulate
from irtspec.api.spec import Spec
from irtspec.api.studies.matching import as_fitted, kind_of
from irtspec.api.studies.settings import Place, Settings, Unpacked
from irtspec.errors import DataError, OptionError, SamplingError, SpecError
from irtspec.model.expr import Label
from irtspec.model.latent_posterior import latent_posteriors
from irtspec.model.responses import Floats
from irtspec.results.fit import Fit
from irtspec.results.persons import thinned
from irtspec.spec import ir
from irtspec.threads import one_blas_thread

RANKED_DRAWS = 99
_RANKED_PERSONS = 10


class Errors(NamedTuple):
    """Averages over one kind of parameter."""

    error: float
    squared_error: float
    covered: float


class Replication(BaseModel):
    place: Place
    n_items: int = 0
    failure: str = ""
    """Why there is no fit."""
    converged: bool = False
    verdict: str = ""
    errors: dict[str, Errors] = {}
    ranks: dict[str, list[int]] = {}
    """Under calibration: how many of `RANKED_DRAWS` lie below each true value."""
    overhead: float = 0
    """CPU seconds in Python, so all but those of Stan's own processes."""
    sampling: float = 0


def seeds(settings: Settings, place: Place) -> list[int]:
    """For the simulation, the fit and the ranks."""
    return [int(each) for each in np.random.SeedSequence([settings.seed, *place]).generate_state(3)]


def simulated(files: Unpacked, place: Place, seed: int) -> tuple[Simulation, Spec]:
    """The data, and the spec to fit, which is told of categories that nobody happened to choose."""
    data = simulate(files.true_spec, place.persons, place.items or None, seed=seed, **files.options)
    spec, scales = files.fitted_spec, defaultdict(list)
    if not (spec.one(ir.Categories) or spec.one(ir.Key) or spec.families[0].name == "ctt"):
        for item, codes in data.categories.items():
            scales[tuple(sorted(codes))].append(item)
        for scale, items in scales.items():
            spec = spec.categories(scale, items=items if len(scales) > 1 else None)
    ignored = {name for _, name in data.spec.person_columns} - {x for _, x in spec.person_columns}
    return replace(data, responses=data.responses.drop(columns=list(ignored))), spec


def _errors(fit: Fit, values: Floats, theta: Floats) -> dict[str, Errors]:
    labels = pd.DataFrame(list(fit.model.labels), columns=list(Label._fields)).assign(
        value=values, kind=list(map(kind_of, fit.model.labels))
    )
    keys = list(Label._fields)
    table = (
        pd.concat([fit.items, fit.population])
        .fillna(dict.fromkeys(keys, ""))
        .merge(labels, on=keys)
    )
    table = pd.concat([table[table["sd"] > 0], fit.persons.assign(kind="theta", value=theta)])
    table["error"] = table["mean"] - table["value"]
    table["covered"] = table["value"].between(table["q2.5"], table["q97.5"])
    return {
        str(kind): Errors(own["error"].mean(), (own["error"] ** 2).mean(), own["covered"].mean())
        for kind, own in table.dropna(subset="error").groupby("kind", sort=False)
    }


def _ranks(fit: Fit, values: Floats, theta: Floats, seed: int) -> dict[str, list[int]]:
    model, stored, ranks = fit.model, fit.stored, defaultdict(list)
    draws = stored.values.reshape(-1, len(values))
    draws = draws[np.linspace(0, len(draws) - 1, RANKED_DRAWS).astype(int)]
    for label, own, value in zip(model.labels, draws.T, values, strict=True):
        if np.ptp(own) > 0 and not np.isnan(value):
            ranks[kind_of(label)].append(int((own < value).sum()))
    at, rng = thinned(model, draws, RANKED_DRAWS), np.random.default_rng(seed)
    _, posterior = next(latent_posteriors(model, stored.responses[:_RANKED_PERSONS], at[0]))
    traits = np.array(
        [posterior.draw(each, rng)[:, : len(model.design.traits)].ravel() for each in at]
    )
    if not np.isnan(theta := theta[: traits.shape[1]]).any():
        ranks["theta"] = (traits < theta).sum(axis=0).tolist()
    return dict(ranks)


def replicate(settings: Settings, place: Place) -> Replication:
    data_seed, fit_seed, rank_seed = seeds(settings, place)
    started = time.thread_time()
    with one_blas_thread(), settings.unpacked() as files:
        options = fitting.FitOptions(
            fit_seed, settings.chains, settings.draws, "auto", "auto", False
        )
        try:
            data, spec = simulated(files, place, data_seed)
            fit = fitting.fit(spec, data.responses, data.itemdata, options)
        except (DataError, OptionError, SamplingError, SpecError) as error:
            return Replication(place=place, failure=str(error))
        values, theta = as_fitted(data, fit)
        return Replication(
            place=place,
            n_items=len(fit.model.design.plain.items),
            converged=fit.converged,
            verdict=fit.verdict,
            errors=_errors(fit, values, theta),
            ranks=_ranks(fit, values, theta, rank_seed) if settings.sbc else {},
            overhead=time.thread_time() - started,
            sampling=fit.record.seconds.sampling_cpu,
        )
