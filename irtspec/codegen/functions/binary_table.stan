/** By node: the log probability of each item's 0, then the log odds of each item's 1. */
matrix binary_table(matrix logits) {
  return append_row(-log1p_exp(logits), logits);
}
