// Vectorised over persons, who are centred on their groups.
data {
  int N, J, n_groups;
  array[J, N] int y;
  array[N] int group;
}
parameters {
  vector<lower=0>[J] a;
  vector[J] b;
  vector<lower=0, upper=1>[J] c;
  real mu_b;
  real<lower=0> sigma_a, sigma_b, sd_group;
  vector[n_groups] group_effect;
  vector[N] theta;
}
model {
  mu_b ~ normal(0, 5);
  [sigma_a, sigma_b, sd_group] ~ cauchy(0, 5);
  a ~ lognormal(0, sigma_a);
  b ~ normal(mu_b, sigma_b);
  c ~ beta(5, 23);
  group_effect ~ normal(0, sd_group);
  theta ~ normal(group_effect[group], 1);
  for (j in 1:J) {
    y[j] ~ bernoulli(fma(1 - c[j], inv_logit(fma(a[j], theta, -a[j] * b[j])), c[j]));
  }
}
