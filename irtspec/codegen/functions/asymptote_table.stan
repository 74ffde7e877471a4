/** By node: the log probability of each item's 0, then the log odds of each item's 1. */
matrix asymptote_table(matrix odds, vector c, vector u) {
  int Q = cols(odds);
  matrix[rows(odds), Q] wrong = fma(odds, rep_matrix(1 - u, Q), rep_matrix(1 - c, Q));
  return log(append_row(wrong ./ (1 + odds),
                        fma(odds, rep_matrix(u, Q), rep_matrix(c, Q)) ./ wrong));
}
