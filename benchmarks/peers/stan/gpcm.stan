// One fused call for each item.
data {
  int N, J, K;
  array[J, N] int y;
}
transformed data {
  matrix[1, K] score = to_matrix(linspaced_row_vector(K, 0, K - 1));
}
parameters {
  vector<lower=0>[J] a;
  matrix[K - 1, J] steps;
  matrix[N, 1] theta;
}
transformed parameters {
  matrix[K - 1, J] d;
  for (j in 1:J) {
    d[:, j] = cumulative_sum(steps[:, j]);
  }
}
model {
  a ~ lognormal(0, 1);
  to_vector(steps) ~ normal(0, 5);
  to_vector(theta) ~ std_normal();
  for (j in 1:J) {
    y[j] ~ categorical_logit_glm(theta, append_row(0, d[:, j]), a[j] * score);
  }
}
