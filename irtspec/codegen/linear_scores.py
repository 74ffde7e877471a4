"""The data of the rule `whitened-latents`: item scores, linearised at the starting values."""

from dataclasses import replace
from typing import Any

import numpy as np

from irtspec.codegen.joint import latent_columns
from irtspec.codegen.whitening import FLATTENING
from irtspec.model.curves import Curves
from irtspec.model.drawing import draw_latents
from irtspec.model.parameters import Parameters
from irtspec.model.resolve import Model
from irtspec.model.responses import Floats, Responses

_N_POINTS = 200
_NUDGE = 1e-4


def _mean_scores(curves: Curves, points: Floats, values: Floats) -> Floats:
    """Points by items, given the value of each item's categories."""
    means: Floats = (np.exp(curves.log_prob(points)) * values).sum(axis=-1)
    return means


def linear_scores(model: Model, responses: Responses, start: Parameters) -> dict[str, Any]:
    design, curves = model.design, start.curves
    n_items, n_steps = curves.intercept.shape
    rng = np.random.default_rng(0)
    points = draw_latents(start, responses[rng.integers(len(responses), size=_N_POINTS // 2)], rng)
    points = np.vstack([points, 2 * points.mean(axis=0) - points])
    values = np.zeros((n_items, n_steps + 1))
    for own, item in zip(values, design.items, strict=True):
        own[: len(item.leanings)] = item.leanings
    means = _mean_scores(curves, points, values)
    noise = np.sqrt((_mean_scores(curves, points, values**2) - means**2).mean(axis=0) + 1e-6)
    nudged = (replace(curves, intercept=curves.intercept + _NUDGE * e) for e in np.eye(n_steps))
    rates = np.stack([_mean_scores(each, points, values) - means for each in nudged], axis=-1)
    # An item that few answered counts for that much less in everyone's precision.
    root_share = np.sqrt(np.maximum(responses.answered.mean(axis=0), 1e-6))
    rates *= (root_share / noise / _NUDGE)[:, None]
    rate = rates.mean(axis=0)

    columns, n_columns = latent_columns(design)
    nuisance = np.pad(points[:, len(design.latents) :], ((0, 0), (0, 1)))
    entries, centre, first = [], np.zeros(n_items), 1
    for block in model.blocks:
        axes = block.axes
        own_columns = [column for j in axes.members for column in columns[j]]
        for position, (step, loading) in enumerate(axes.links, start=first):
            j, s = axes.members[axes.steps[step].item], axes.steps[step].number - 1
            item, latent = design.items[j], axes.loadings[loading].latent
            in_testlet = item.testlet is not None and latent == item.traits[0]
            if block.asymptotes:  # they offset its slope and intercept, so it is taken as fixed
                entries.append(
                    (rate[j, s] * curves.slope[j, s, latent], 0, j, own_columns[loading])
                )
                continue
            column = points[:, latent] + nuisance[:, item.testlet if in_testlet else -1]
            on_mean = (rates[:, j, s] @ (column - column.mean())) / len(points)
            entries.append((rate[j, s], position, j, own_columns[loading]))
            entries.append((on_mean, position, j, n_columns))
            centre[j] += on_mean * curves.slope[j, s, latent]
        first += len(axes.links)
        for position, (member, number) in enumerate(axes.steps, start=first):
            j = axes.members[member]
            if not block.asymptotes:
                entries.append((rate[j, number - 1], position, j, n_columns))
                centre[j] += rate[j, number - 1] * curves.intercept[j, number - 1]
        first += len(axes.steps)

    loadings = np.einsum("js,jsl->jl", rate, curves.slope)
    centre += loadings @ points.mean(axis=0)
    entries += [(-each, 0, j, n_columns) for j, each in enumerate(centre)]
    loadings[:, len(design.traits) :] *= start.sd_nuisance
    given = values[np.arange(n_items), responses.y] * responses.answered
    given -= responses.answered * given.sum(axis=0) / np.maximum(responses.answered.sum(axis=0), 1)
    weight, term, item_of_term, column_of_term = map(np.array, zip(*entries, strict=True))
    return {
        "n_scores": n_items,
        "score": given / noise / root_share,
        "start_flattening": np.sqrt(1 + FLATTENING * (loadings**2).sum(axis=1)),
        "n_terms": len(entries),
        "term_weight": weight,
        "term": term + 1,
        "term_item": item_of_term + 1,
        "term_column": column_of_term + 1,
    }
