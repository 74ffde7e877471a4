"""Measuring the data and their replicates in the same way, and comparing them."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from irtspec.model.parameters import parameters
from irtspec.model.responses import Floats, Responses
from irtspec.options import whole_number
from irtspec.results.checks import advice
from irtspec.results.checks.cells import Cells
from irtspec.results.checks.item_fit import ItemFit
from irtspec.results.checks.outcome import Checks
from irtspec.results.checks.pair_fit import MOST_PAIRS, PairFit
from irtspec.results.checks.person_fit import persons_table
from irtspec.results.checks.replicates import is_tailored, n_replicates, replicates, sample_of
from irtspec.results.checks.residuals import CategoryGauge, Gauge, NormalGauge
from irtspec.results.checks.sum_scores import SumScores
from irtspec.results.checks.yardstick import yardstick
from irtspec.results.persons import thinned
from irtspec.threads import one_blas_thread

if TYPE_CHECKING:
    from irtspec.results.fit import Fit

_YARDSTICK_DRAWS = 40
_CHUNK = 5000


def _everyones_lz(gauge_for: Callable[[Cells], Gauge], persons: Responses) -> Floats:
    chunks = (Cells.of(persons[at : at + _CHUNK]) for at in range(0, len(persons), _CHUNK))
    return np.concatenate([gauge_for(cells)(cells.observed).lz for cells in chunks])


def _unjudged(table: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    return table.assign(**{f"{prefix}p": np.nan, f"{prefix}flag": False})


@one_blas_thread()
def check(fit: "Fit", *, seed: int | None = None) -> Checks:
    """Item, pair, person and sum-score checks. The seed is the fit's unless one is given."""
    seed = fit.record.seed if seed is None else whole_number("seed", seed, 0)
    # A stream of its own, or the seed that simulated the data would replicate those very data.
    rng = np.random.default_rng([seed, *b"check"])
    model, everyone, values = fit.model, fit.stored.responses, fit.stored.values
    centre = parameters(model, fit.centre)
    sample = sample_of(everyone, rng)
    cells = Cells.of(everyone[sample])
    gauge_for: Callable[[Cells], Gauge] = partial(NormalGauge, centre)
    if not model.is_ctt:
        draws = thinned(model, values, _YARDSTICK_DRAWS)
        gauge_for = partial(CategoryGauge, yardstick(model, centre, draws, cells.persons))
    gauge = gauge_for(cells)
    observed = gauge(cells.observed)
    tailored = is_tailored(cells, centre, fit.stored.person_summary[sample, :, 0])

    count = n_replicates(cells)
    draws = (thinned(model, values, count) * count)[:count]
    replicated = map(gauge, replicates(model, cells, draws, tailored, rng))
    item_fit, pair_fit, sums = ItemFit(gauge, observed), PairFit(cells), SumScores(gauge, observed)
    matched, lz = [], []
    for residuals in chain([observed], replicated):
        for tally in (item_fit, pair_fit, sums):
            tally.add(residuals)
        matched.append(residuals.matched)
        lz.append(residuals.lz)

    names = [item.name for item in model.design.items]
    if tailored:
        # Replicates ignore how items were chosen, which shifts these but leaves their spread.
        matched[1:] = np.array(matched[1:]) - np.mean(matched[1:], axis=0) + matched[0]
    items, rest_scores = item_fit.tables(names, np.array(matched), tailored)
    pairs = pair_fit.table(names, np.array(matched))
    everyones_lz = _everyones_lz(gauge_for, everyone)
    persons = persons_table(everyone, everyones_lz, np.array(lz[1:]), cells.by_person())
    sum_scores, sum_score_p = sums.table()

    notes = [f"Each statistic is judged against {count} data sets replicated from the posterior."]
    if not fit.converged:
        notes.append("The fit did not converge, so these checks cannot be relied on.")
    if len(sample) < persons["lz"].count():
        notes.append(f"All checks but person fit use a random {len(sample):,} persons.")
    if tailored:
        notes.append(
            "The test is adaptive: abler persons got harder items. Replicates cannot follow those "
            "choices, so rest scores and sum scores are not judged, and the other checks flag less."
        )
        items, sum_score_p = _unjudged(items, "rest_"), np.nan
        rest_scores, sum_scores = _unjudged(rest_scores), _unjudged(sum_scores)
    if everyone.weights is not None:
        notes.append("The checks count every person once, whatever their weight.")
    if pairs.empty:
        notes.append("No two items were answered together often enough for Q3.")
    if pair_fit.n_left_out:
        notes.append(f"Q3 covers the {MOST_PAIRS:,} pairs most often answered together.")
    flags = advice.flags(model, items, pairs, persons, sum_scores, sum_score_p)
    return Checks(items, rest_scores, pairs, persons, sum_scores, sum_score_p, flags, tuple(notes))
