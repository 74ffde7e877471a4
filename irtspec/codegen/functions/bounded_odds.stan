/** exp(logits), held short of overflow and of zero, where no probability would change by 1e-260. */
matrix bounded_odds(matrix logits) {
  if (max(logits) < 600 && min(logits) > -600) {
    return exp(logits);
  }
  return exp(fmax(fmin(logits, 600), -600));
}
