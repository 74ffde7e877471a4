// Traits are not centred, and each item is one fused call.
data {
  int N, J, n_sets;
  array[J, N] int y;
  array[J] int item_set;
}
parameters {
  vector<lower=0>[J] a;
  vector[J] d;
  cholesky_factor_corr[n_sets] cholesky;
  matrix[N, n_sets] z;
}
model {
  matrix[N, n_sets] theta = z * cholesky';
  a ~ lognormal(0, 1);
  d ~ normal(0, 5);
  cholesky ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  for (j in 1:J) {
    y[j] ~ bernoulli_logit_glm(theta[:, item_set[j]:item_set[j]], d[j], a[j:j]);
  }
}
generated quantities {
  vector[choose(n_sets, 2)] correlation;
  {
    int pair = 0;
    for (i in 1:n_sets - 1) {
      for (k in i + 1:n_sets) {
        pair += 1;
        correlation[pair] = dot_product(cholesky[i], cholesky[k]);
      }
    }
  }
}
