/**
 * Up to three binary items as one, whose categories are their patterns of answers. Stan's softmax
 * regression is vectorised where its logistic one is not. `right` has a column for each pattern.
 */
real binary_bundle_lpmf(array[] int pattern, matrix traits, vector slope, vector intercept,
                        data matrix right) {
  int J = size(intercept);
  int D = cols(traits);
  matrix[D + 1, to_int(2 ^ J)] summed
    = append_row(to_matrix(slope, D, J), intercept') * block(right, 1, 1, J, to_int(2 ^ J));
  return categorical_logit_glm_lpmf(pattern | traits, summed[D + 1]', summed[1:D]);
}
