/**
 * By node: the log probability of each item's lowest category, then the log odds of each other
 * against it.
 */
matrix softmax_table(matrix logits, array[] int first) {
  matrix[size(first) - 1, cols(logits)] log_lowest;
  for (j in 1:size(first) - 1) {
    matrix[first[j + 1] - first[j], cols(logits)] own = logits[first[j]:first[j + 1] - 1];
    if (max(own) < 600) {
      log_lowest[j] = -log1p(ones_row_vector(rows(own)) * exp(own));
    } else {  // exp would overflow
      for (q in 1:cols(own)) {
        log_lowest[j, q] = -log1p_exp(log_sum_exp(col(own, q)));
      }
    }
  }
  return append_row(log_lowest, logits);
}
