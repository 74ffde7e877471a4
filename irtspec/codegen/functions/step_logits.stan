/** slope * theta + intercept, steps by nodes. One product is the cheapest to differentiate. */
matrix step_logits(vector slope, vector intercept, row_vector theta) {
  return append_col(slope, intercept) * append_row(theta, ones_row_vector(size(theta)));
}
