// One fused call for each item, over the persons who answered it.
data {
  int N, J, n_responses;
  array[J + 1] int first;
  array[n_responses] int person, response;
}
parameters {
  vector<lower=0>[J] a;
  vector[J] d;
  matrix[N, 1] theta;
}
model {
  a ~ lognormal(0, 1);
  d ~ normal(0, 5);
  to_vector(theta) ~ std_normal();
  for (j in 1:J) {
    if (n_responses == N * J) {
      response[first[j]:first[j + 1] - 1] ~ bernoulli_logit_glm(theta, d[j], a[j:j]);
    } else {
      response[first[j]:first[j + 1] - 1]
        ~ bernoulli_logit_glm(theta[person[first[j]:first[j + 1] - 1]], d[j], a[j:j]);
    }
  }
}
