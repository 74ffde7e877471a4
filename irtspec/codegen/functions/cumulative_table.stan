/**
 * By node: the log probability of each item's lowest category, then the log odds of each other
 * against it. If an item's first step has `odds` E, and a category lies between steps with odds
 * r E and s E, then 1 / P(category) = (1 / E + (r + s) + r s E) / (r - s). No two probabilities
 * are subtracted, and an item takes one product.
 */
matrix cumulative_table(matrix odds, vector intercept, array[] int first, array[] int item) {
  int J = rows(odds);
  int Q = cols(odds);
  matrix[Q, 2 * J + 1] powers = append_col(append_row(inv(odds), odds)', ones_vector(Q));
  matrix[Q, size(item)] inverse_prob;
  for (j in 1:J) {
    int S = first[j + 1] - first[j];
    matrix[3, S] terms;
    real r = 1;
    for (k in 1:S) {
      // The floor keeps the steps in order, and gradients finite, however far apart they stray.
      real s = k < S ? exp(fmax(intercept[first[j] + k] - intercept[first[j]], -200.0 - k)) : 0;
      terms[1, k] = inv(r - s);
      terms[2, k] = (r + s) * terms[1, k];
      terms[3, k] = r * s * terms[1, k];
      r = s;
    }
    inverse_prob[:, first[j]:first[j + 1] - 1] = powers[:, {j, 2 * J + 1, J + j}] * terms;
  }
  matrix[J, Q] miss = log1p(odds);  // -log P(lowest category)
  return append_row(-miss, miss[item] - log(inverse_prob)');
}
