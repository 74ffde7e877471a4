// One fused call for each item.
data {
  int N, J, K;
  array[J, N] int y;
}
parameters {
  vector<lower=0>[J] a;
  array[J] ordered[K - 1] cuts;
  matrix[N, 1] theta;
}
model {
  a ~ lognormal(0, 1);
  to_vector(theta) ~ std_normal();
  for (j in 1:J) {
    cuts[j] ~ normal(0, 5);
    y[j] ~ ordered_logistic_glm(theta, a[j:j], cuts[j]);
  }
}
generated quantities {
  matrix[K - 1, J] d;
  for (j in 1:J) {
    d[:, j] = -cuts[j];
  }
}
