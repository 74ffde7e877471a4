"""The cases in NumPyro, in JAX's default single precision: with_numpyro.py DATA.npz DRAWS.npz"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import deterministic, sample
from numpyro.infer import NUTS, init_to_uniform

data = dict(np.load(sys.argv[1]))
y, J, K, item_set = data["y"].astype(int), int(data["J"]), int(data["K"]), data["item_set"]
N, n_sets = len(y), item_set.max() + 1
chosen = jax.nn.one_hot(y.T, K, axis=0) if K > 2 else None  # categories, items, persons


def each(name, distribution, *shape):
    return sample(name, distribution.expand(shape).to_event(len(shape)))


def observe_binary(logit):
    numpyro.factor("y", -jnp.log1p(jnp.exp((1 - 2 * y) * logit)).sum())  # beats dist.Bernoulli


def observe_guessing(logit, c):
    p = c + (1 - c) * jax.nn.sigmoid(logit)
    numpyro.factor("y", jnp.sum(jnp.log(jnp.where(y == 1, p, 1 - p))))


def observe_softmax(slope, intercept, theta):
    slope, intercept = slope - slope[:, :1], intercept - intercept[:, :1]
    logits = [slope[:, k, None] * theta + intercept[:, k, None] for k in range(1, K)]
    own = sum(each * logit for each, logit in zip(chosen[1:], logits, strict=True))
    numpyro.factor("y", jnp.sum(own - jnp.log1p(sum(map(jnp.exp, logits)))))


def slopes():
    return each("a", dist.LogNormal(0, 1), J)


def traits():
    return each("theta", dist.Normal(0, 1), N)


def model_2pl():
    a, d = slopes(), each("d", dist.Normal(0, 5), J)
    if "item" in data:
        a, d = a[data["item"]], d[data["item"]]
    observe_binary(a * traits()[:, None] + d)


def model_3pl():
    a, d = slopes(), each("d", dist.Normal(0, 5), J)
    observe_guessing(a * traits()[:, None] + d, each("c", dist.Beta(5, 23), J))


def model_grm():
    cuts = sample("cuts", dist.ImproperUniform(dist.constraints.ordered_vector, (J,), (K - 1,)))
    numpyro.factor("prior", dist.Normal(0, 5).log_prob(deterministic("d", -cuts)).sum())
    eta = slopes()[:, None] * traits()
    below = sum(chosen[k + 1] * cuts[:, k, None] for k in range(K - 1)) - 60 * chosen[0]
    above = sum(chosen[k] * cuts[:, k, None] for k in range(K - 1)) + 60 * chosen[-1]
    numpyro.factor("y", jnp.log(jax.nn.sigmoid(eta - below) - jax.nn.sigmoid(eta - above)).sum())


def model_gpcm():
    d = deterministic("d", each("step", dist.Normal(0, 5), J, K - 1).cumsum(axis=1))
    observe_softmax(slopes()[:, None] * jnp.arange(K), jnp.pad(d, ((0, 0), (1, 0))), traits())


def model_nrm():
    a, d = (each(name, dist.ZeroSumNormal(sd, (K,)), J) for name, sd in (("a", 2), ("d", 5)))
    observe_softmax(a, d, traits())


def model_rasch_testlet():
    b = sample("b", dist.ZeroSumNormal(1, (J,)))
    mean, sd = sample("mean_theta", dist.Normal(0, 5)), sample("sd_theta", dist.HalfCauchy(5))
    effect = each("z", dist.Normal(0, 1), N, n_sets) * each(
        "sd_testlet", dist.HalfCauchy(5), n_sets
    )
    theta = each("theta", dist.Normal(mean, sd), N)
    observe_binary((theta[:, None] + effect) @ np.eye(n_sets)[item_set].T - b)


def model_multilevel_3pl():
    sigma_a, sigma_b, sd = (
        sample(x, dist.HalfCauchy(5)) for x in ("sigma_a", "sigma_b", "sd_group")
    )
    a = each("a", dist.LogNormal(0, sigma_a), J)
    b = each("b", dist.Normal(sample("mu_b", dist.Normal(0, 5)), sigma_b), J)
    effect = each("group_effect", dist.Normal(0, sd), data["group"].max() + 1)
    theta = each("theta", dist.Normal(effect[data["group"]], 1), N)
    observe_guessing(a * (theta[:, None] - b), each("c", dist.Beta(5, 23), J))


def model_2pl_dims():
    cholesky = sample("cholesky", dist.LKJCholesky(n_sets, 2.0))
    deterministic("correlation", (cholesky @ cholesky.T)[np.triu_indices(n_sets, 1)])
    theta = each("z", dist.Normal(0, 1), N, n_sets) @ cholesky.T
    loadings = np.eye(n_sets)[item_set].T * slopes()
    observe_binary(theta @ loadings + each("d", dist.Normal(0, 5), J))


# One compiled transition at a time, so that compiling is left out and the time limit can act.
building = time.process_time()
warmup, limit = int(data["warmup"]), float(data["limit"] * data["patience"])
kernel = NUTS(globals()[f"model_{data['model']}"], init_strategy=init_to_uniform(radius=0.5))
state = kernel.init(jax.random.key(int(data["seed"])), warmup)
advance = jax.jit(lambda state: kernel.sample(state, (), {}))
jax.block_until_ready(advance(advance(state)))
started, kept = time.process_time(), []
for iteration in range(warmup + int(data["draws"])):
    state = jax.block_until_ready(advance(state))
    if iteration >= warmup:
        kept.append(state.z)
    if (seconds := time.process_time() - started) > limit:
        break
draws = {}
if kept:
    stacked = {name: np.stack([z[name] for z in kept]) for name in kept[0]}
    draws = jax.lax.map(kernel.postprocess_fn((), {}), stacked)
np.savez(
    sys.argv[2],
    seconds=seconds,
    compiling=started - building,
    **{k: v for k, v in draws.items() if k not in ("theta", "z")},
)
