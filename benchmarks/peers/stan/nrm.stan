// One fused call for each item.
data {
  int N, J, K;
  array[J, N] int y;
}
parameters {
  array[J] sum_to_zero_vector[K] slope, intercept;
  matrix[N, 1] theta;
}
model {
  to_vector(theta) ~ std_normal();
  for (j in 1:J) {
    slope[j] ~ normal(0, 2);
    intercept[j] ~ normal(0, 5);
    y[j] ~ categorical_logit_glm(theta, intercept[j], to_matrix(slope[j]'));
  }
}
generated quantities {
  matrix[K, J] a, d;
  for (j in 1:J) {
    a[:, j] = slope[j];
    d[:, j] = intercept[j];
  }
}
