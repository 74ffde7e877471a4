/** By node: the log probability of each item's 0, then the log odds of each item's 1. */
matrix guessing_table(matrix odds, vector c) {
  int Q = cols(odds);
  return append_row(rep_matrix(log1m(c), Q) - log1p(odds),
                    log(fma(odds, rep_matrix(inv(1 - c), Q), rep_matrix(c ./ (1 - c), Q))));
}
