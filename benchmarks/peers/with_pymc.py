"""The cases in PyMC, compiled by numba and sampled by nutpie: with_pymc.py DATA.npz DRAWS.npz"""

import sys
import time

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

data = dict(np.load(sys.argv[1]))
y, J, K, item_set = data["y"].astype(int), int(data["J"]), int(data["K"]), data["item_set"]
N, n_sets = len(y), int(item_set.max()) + 1
chosen = (np.arange(K)[:, None, None] == y).astype(float)  # categories, persons, items


def observe_binary(logit):
    pm.Potential("y", -pt.softplus((1.0 - 2 * y) * logit).sum())


def observe_guessing(logit, c):
    p = c + (1 - c) * pt.sigmoid(logit)
    pm.Potential("y", pt.log(1.0 - y + (2.0 * y - 1) * p).sum())


def observe_softmax(slope, intercept, theta):
    logits = [slope[:, k] * theta + intercept[:, k] for k in range(K)]
    own = sum(chosen[k] * logits[k] for k in range(K))
    pm.Potential("y", (own - pt.log(sum(map(pt.exp, logits)))).sum())


def slopes():
    return pm.LogNormal("a", 0, 1, shape=J)


def traits():
    return pm.Normal("theta", shape=N)[:, None]


def model_2pl():
    a, d = slopes(), pm.Normal("d", 0, 5, shape=J)
    if "item" in data:
        a, d = (x[data["item"].ravel()].reshape(y.shape) for x in (a, d))
    observe_binary(a * traits() + d)


def model_3pl():
    a, d = slopes(), pm.Normal("d", 0, 5, shape=J)
    observe_guessing(a * traits() + d, pm.Beta("c", 5, 23, shape=J))


def model_grm():
    start, ordered = np.tile(np.linspace(-1, 1, K - 1), (J, 1)), pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", 0, 5, shape=(J, K - 1), transform=ordered, initval=start)
    pm.Deterministic("d", -cuts)
    below = sum(chosen[k + 1] * cuts[:, k] for k in range(K - 1)) - 60 * chosen[0]
    above = sum(chosen[k] * cuts[:, k] for k in range(K - 1)) + 60 * chosen[-1]
    eta = slopes() * traits()
    pm.Potential("y", pt.log(pt.sigmoid(eta - below) - pt.sigmoid(eta - above)).sum())


def model_gpcm():
    d = pm.Deterministic("d", pm.Normal("step", 0, 5, shape=(J, K - 1)).cumsum(axis=1))
    intercept = pt.concatenate([np.zeros((J, 1)), d], axis=1)
    observe_softmax(slopes()[:, None] * np.arange(K), intercept, traits())


def model_nrm():
    a, d = (pm.ZeroSumNormal(name, sd, shape=(J, K)) for name, sd in (("a", 2), ("d", 5)))
    observe_softmax(a, d, traits())


def model_rasch_testlet():
    b = pm.ZeroSumNormal("b", 1, shape=J)
    theta = pm.Normal("theta", pm.Normal("mean_theta", 0, 5), pm.HalfCauchy("sd_theta", 5), shape=N)
    effect = pm.Normal("z", shape=(N, n_sets)) * pm.HalfCauchy("sd_testlet", 5, shape=n_sets)
    observe_binary((theta[:, None] + effect) @ np.eye(n_sets)[item_set].T - b)


def model_multilevel_3pl():
    sigma_a, sigma_b, sd = (pm.HalfCauchy(x, 5) for x in ("sigma_a", "sigma_b", "sd_group"))
    a = pm.LogNormal("a", 0, sigma_a, shape=J, initval=np.ones(J))
    b = pm.Normal("b", pm.Normal("mu_b", 0, 5), sigma_b, shape=J)
    effect = pm.Normal("group_effect", 0, sd, shape=int(data["group"].max()) + 1)
    theta = pm.Normal("theta", effect[data["group"]], 1, shape=N)
    observe_guessing(a * (theta[:, None] - b), pm.Beta("c", 5, 23, shape=J))


def model_2pl_dims():
    # Any sds will do: they are independent of the correlations, and divided out.
    sds = pm.LogNormal.dist(0, 1, shape=n_sets)
    cholesky, correlation, sd = pm.LKJCholeskyCov("packed", n=n_sets, eta=2, sd_dist=sds)
    pm.Deterministic("correlation", correlation[np.triu_indices(n_sets, 1)])
    theta = pm.Normal("z", shape=(N, n_sets)) @ (cholesky.T / sd)
    loadings = np.eye(n_sets)[item_set].T * slopes()
    observe_binary(theta @ loadings + pm.Normal("d", 0, 5, shape=J))


building = time.process_time()
with pm.Model() as model:
    globals()[f"model_{data['model']}"]()
compiled = nutpie.compile_pymc_model(model)
started = time.process_time()
sampler = nutpie.sample(
    compiled,
    draws=int(data["draws"]),
    tune=int(data["warmup"]),
    chains=1,
    seed=int(data["seed"]),
    save_warmup=False,
    progress_bar=False,
    blocking=False,
)
try:
    trace = sampler.wait(timeout=float(data["limit"]))
except TimeoutError:
    trace = sampler.abort()
seconds, posterior = time.process_time() - started, trace.get("posterior", {})
np.savez(
    sys.argv[2],
    seconds=seconds,
    compiling=started - building,
    **{name: posterior[name].values[0] for name in posterior if name not in ("theta", "z")},
)
