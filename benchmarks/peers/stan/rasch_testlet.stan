// Testlet effects are not centred, and each item is one fused call.
data {
  int N, J, n_sets;
  array[J, N] int y;
  array[J] int item_set;
}
parameters {
  sum_to_zero_vector[J] b;
  real mean_theta;
  real<lower=0> sd_theta;
  vector<lower=0>[n_sets] sd_testlet;
  vector[N] theta;
  matrix[N, n_sets] z;
}
model {
  matrix[N, n_sets] latent = rep_matrix(theta, n_sets) + diag_post_multiply(z, sd_testlet);
  b ~ normal(0, 1);
  mean_theta ~ normal(0, 5);
  sd_theta ~ cauchy(0, 5);
  sd_testlet ~ cauchy(0, 5);
  theta ~ normal(mean_theta, sd_theta);
  to_vector(z) ~ std_normal();
  for (j in 1:J) {
    y[j] ~ bernoulli_logit_glm(latent[:, item_set[j]:item_set[j]], -b[j], [1]');
  }
}
