/** exp(logits), held where its square is finite and not zero. No probability moves by 1e-130. */
matrix bounded_odds(matrix logits) {
  if (max(logits) < 300 && min(logits) > -300) {
    return exp(logits);
  }
  return exp(fmax(fmin(logits, 300), -300));
}
