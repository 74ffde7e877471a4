/**
 * Binary items in bundles of up to three, each of which is one item whose categories are their
 * patterns of answers. Stan's softmax regression is vectorised where its logistic one is not.
 * A bundle's persons, items, slopes and columns of `latent` are each a run in a list.
 */
real binary_bundles_lpmf(array[] int pattern, matrix latent, vector slope, vector intercept,
                         array[] int person, array[] int first_person,
                         array[] int item, array[] int first_item,
                         array[] int link, array[] int first_link,
                         array[] int column, array[] int first_column) {
  matrix[3, 8] right = [[0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 0, 0, 1, 1], [0, 0, 0, 0, 1, 1, 1, 1]];
  vector[size(first_item) - 1] log_lik;
  for (b in 1:size(log_lik)) {
    int N = first_person[b + 1] - first_person[b];
    int J = first_item[b + 1] - first_item[b];
    int D = first_column[b + 1] - first_column[b];
    array[D] int columns = segment(column, first_column[b], D);
    matrix[D + 1, to_int(2 ^ J)] summed
      = append_row(to_matrix(slope[segment(link, first_link[b], D * J)], D, J),
                   intercept[segment(item, first_item[b], J)]')
        * block(right, 1, 1, J, to_int(2 ^ J));
    matrix[N, D] traits;
    if (N == rows(latent)) {
      traits = latent[:, columns];
    } else {
      traits = latent[segment(person, first_person[b], N), columns];
    }
    log_lik[b] = categorical_logit_glm_lpmf(segment(pattern, first_person[b], N) | traits,
                                            summed[D + 1]', summed[1:D]);
  }
  return sum(log_lik);
}
