// Vectorised over persons.
data {
  int N, J;
  array[J, N] int y;
}
parameters {
  vector<lower=0>[J] a;
  vector[J] d;
  vector<lower=0, upper=1>[J] c;
  vector[N] theta;
}
model {
  a ~ lognormal(0, 1);
  d ~ normal(0, 5);
  c ~ beta(5, 23);
  theta ~ std_normal();
  for (j in 1:J) {
    y[j] ~ bernoulli(fma(1 - c[j], inv_logit(fma(a[j], theta, d[j])), c[j]));
  }
}
