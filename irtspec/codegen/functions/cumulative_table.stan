/**
 * By node: the log probability of each item's lowest category, then the log odds of each other
 * against it. A difference of logistics is written as a product, which cannot cancel to zero.
 */
matrix cumulative_table(matrix logits, array[] int first) {
  int J = size(first) - 1;
  matrix[rows(logits), cols(logits)] miss = log1p_exp(logits);  // -log P(below the step)
  matrix[rows(logits), cols(logits)] log_odds = logits;
  for (j in 1:J) {
    for (s in first[j]:first[j + 1] - 1) {
      if (s > first[j]) {
        log_odds[s] += miss[first[j]] - miss[s];
      }
      if (s < first[j + 1] - 1) {
        log_odds[s] += log1m_exp(logits[s + 1, 1] - logits[s, 1]) - miss[s + 1];
      }
    }
  }
  return append_row(-miss[first[1:J]], log_odds);
}
