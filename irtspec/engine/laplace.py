"""Draws from the normal approximation at the mode, corrected by importance resampling."""

import numpy as np

from irtspec.codegen.stan_data import StanData
from irtspec.engine.output import Output
from irtspec.engine.stan import Stan, Values
from irtspec.engine.verdict import MAX_PARETO_K, MIN_ESS, Mixing, Verdict
from irtspec.model.resolve import Model
from irtspec.model.responses import Floats, Ints

LARGE = 20_000
"""Persons with distinct data, from which `auto` tries the approximation."""
_ANSWERS_PER_PARAMETER = 4
ACCURATE_K = 0.5
_FIRST_DRAWS = 800
_MOST_DRAWS = 8000


def is_worth_trying(data: StanData) -> bool:
    """The log weights' variance grows with the parameters, and falls with each item's sample."""
    if data.plan.method != "marginal" or data.n_rows < LARGE:
        return False
    n_parameters = len(data.rough_variances())
    return bool(data.responses.answered.sum(axis=0).mean() >= _ANSWERS_PER_PARAMETER * n_parameters)


def resampled(log_ratio: Floats, rng: np.random.Generator) -> tuple[Ints, float]:
    """How often to keep each draw, by its Pareto-smoothed weight; and the weights' Pareto k."""
    from arviz_stats.base import array_stats

    log_ratio = np.nan_to_num(log_ratio - np.nanmax(log_ratio), nan=-1e3, neginf=-1e3)
    log_weight, pareto_k = array_stats.psislw(-log_ratio)  # it expects a log likelihood to remove
    ends = np.exp(log_weight - log_weight.max()).cumsum()
    kept = np.floor(ends / ends[-1] * len(ends) + rng.random())  # systematic resampling
    return np.diff(kept, prepend=0).astype(int), float(np.nan_to_num(pareto_k, nan=99, posinf=99))


def approximate(
    stan: Stan, model: Model, data: str, near_mode: Values, n_draws: int | None
) -> tuple[Output, Mixing, Verdict] | None:
    """Without `n_draws`, it goes on until enough are effective. None if the mode is no peak."""
    stan.progress.say("Drawing from the Laplace approximation.")
    (mode,) = stan.modes(data, [near_mode])
    point, parts, wanted = mode.point(0, dict(near_mode)), [], n_draws or _FIRST_DRAWS
    while wanted > 0:
        if (more := stan.weighed_laplace(data, point, wanted)) is None:
            return None
        parts += more
        draws = Output(parts[0].header, np.vstack([each.rows for each in parts]))
        counts, pareto_k = resampled((draws["log_p__"] - draws["log_q__"])[:, 0], stan.rng)
        size = len(counts)
        ess = size**2 / float(counts @ counts)
        if n_draws or ess >= MIN_ESS or pareto_k > MAX_PARETO_K:
            break
        wanted = min(int(size * (1.3 * MIN_ESS / ess - 1)), _MOST_DRAWS - size)
    draws = Output(draws.header, stan.rng.permutation(draws.rows.repeat(counts, axis=0)))
    varies = np.ptp(draws.of(model.reported), axis=0) > 0
    mixing = Mixing(np.where(varies, ess, np.nan), np.full(len(varies), np.nan))
    return draws, mixing, Verdict(1, size, 1.0, ess, "", "", 0, pareto_k)
