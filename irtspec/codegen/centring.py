"""Rough person scores, and from them how to centre intercepts, and effects with an estimated sd."""

from typing import Any

import numpy as np

from irtspec.model.resolve import Model
from irtspec.model.responses import Floats, Ints, Responses
from irtspec.model.thresholds import has_own_takers

_RASCH_STEPS = 20


def rough_scores(model: Model, responses: Responses) -> Floats:
    """Persons by traits: sum scores of a kind, about as spread out as the traits."""
    design = model.design
    if model.is_ctt:
        totals = np.nansum(responses.y - design.score_mean, axis=1, keepdims=True)
        averages: Floats = totals / np.maximum(responses.answered.sum(axis=1, keepdims=True), 1)
        return averages
    scores = np.zeros((len(responses), len(design.traits)))
    for item, y in zip(design.items, responses.y.T, strict=True):
        scores[:, item.traits] += np.append(item.leanings, 0)[y, None]
    standardised: Floats = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-9)
    return standardised


def taker_settings(model: Model, responses: Responses) -> dict[str, Floats]:
    """Where each item's takers lie, by a rough Rasch fit: sum scores ignore what each was given."""
    items = model.design.items
    if not has_own_takers(model.design):
        return {}
    person, item = np.nonzero(responses.answered)
    share = responses.y[person, item] / np.array([max(len(x.counts) - 1, 1) for x in items])[item]
    theta, easiness = np.zeros(len(responses)), np.zeros(len(items))
    for _ in range(_RASCH_STEPS):
        for own, owner, precision in ((theta, person, 0.5), (easiness, item, 0.1)):
            p = 1 / (1 + np.exp(-theta[person] - easiness[item]))
            rise, curvature = (np.bincount(owner, x, len(own)) for x in (share - p, p * (1 - p)))
            own += ((rise - precision * own) / (curvature + precision)).clip(-1, 1)
    reference = theta[responses.level == 0]
    score = ((theta - reference.mean()) / (reference.std() + 0.1))[person]
    # One typical person joins each item's takers.
    takers = np.bincount(item, minlength=len(items)) + 1
    mean = np.bincount(item, score, len(items)) / takers
    sd = np.sqrt((np.bincount(item, (score - mean[item]) ** 2, len(items)) + 1) / takers)
    return {
        f"taker_{name}{axes.suffix}": values[[axes.members[step.item] for step in axes.steps]]
        for axes in (block.axes for block in model.blocks)
        for name, values in (("mean", mean), ("sd", sd))
    }


def _between_groups(score: Floats, group: Ints, sizes: Floats) -> tuple[Floats, Floats, float]:
    """One-way analysis of variance: the share of each group's mean to trust, the means, the sd."""
    means = np.bincount(group, score - score.mean(), len(sizes)) / sizes
    noise = np.var(score - means[group], ddof=min(len(sizes), len(score) - 1)) / sizes + 1e-9
    between = max(float(np.mean(means**2 - noise)), 0)
    return _trust(between, noise), means, float(np.sqrt(between + noise.mean() / 10))


def _trust(between: float, noise: Floats) -> Floats:
    # Centring an effect whose sd may be zero makes a funnel, so err towards not centring.
    cautious = max(between - 2.5 * float(noise.mean()) * (2 / len(noise)) ** 0.5, 0)
    return cautious / (cautious + noise)


def group_settings(model: Model, responses: Responses) -> dict[str, Any]:
    """Each grouping's centring data, and starting values to match.

    The sd of an effect's posterior grows as sd_group to the power of one less its reliability, so
    taking that power out leaves a parameter that hardly depends on sd_group.
    """
    settings: dict[str, Any] = {}
    if not model.design.groups:
        return settings
    scores = rough_scores(model, responses)
    for grouping, factor, group in zip(
        model.population.groupings, model.design.groups, responses.groups.T, strict=True
    ):
        sizes = np.maximum(factor.sizes, 1.0)
        trust, means, sd = map(
            np.array,
            zip(*(_between_groups(score, group, sizes) for score in scores.T), strict=True),
        )
        settings[grouping.centring.name] = trust.ravel()
        settings[grouping.raw.name] = (trust * means / sd[:, None] ** (1 - trust)).ravel()
        scores = scores - (trust * means).T[group]
    return settings


def pool_settings(model: Model, responses: Responses) -> dict[str, float]:
    """The centring data of random facets and of the residuals of `lltm`."""
    design, settings = model.design, {}
    for facet, pool in enumerate(model.shifts.pools):
        if pool:
            person, column = np.nonzero(responses.answered)
            score = responses.y[person, column].astype(float)
            for owner in (np.array([each.item for each in design.versions])[column], person):
                score -= (np.bincount(owner, score) / np.maximum(np.bincount(owner), 1))[owner]
            rater = np.array([each.raters[facet] for each in design.versions])[column]
            sizes = np.maximum(np.bincount(rater, minlength=len(design.facets[facet].levels)), 1.0)
            settings[pool.centring.name] = float(_between_groups(score, rater, sizes)[0].mean())
    if model.regression and model.regression.residual:
        items = design.plain.items
        tops = np.array([len(item.counts) - 1 for item in items])
        points = tops * np.array([sum(item.counts) for item in items]) + 1
        share = (np.array([np.arange(len(i.counts)) @ i.counts for i in items]) + 0.5) / points
        logit, noise = np.log(share / (1 - share)), 1 / (points * share * (1 - share))
        x = np.array([(1, *item.features) for item in items])
        residual = logit - x @ np.linalg.lstsq(x, logit)[0]
        between = residual @ residual / max(len(x) - x.shape[1], 1) - noise.mean()
        settings[model.regression.residual.centring.name] = float(_trust(between, noise).mean())
    return settings
