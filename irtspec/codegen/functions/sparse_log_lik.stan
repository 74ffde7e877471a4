/**
 * The log likelihood of persons who share few items with others, summed over the nodes as in
 * marginal_log_lik. Each person lists rows of the table, and how much of each to add.
 *
 * Over a batch's nodes, a person's log density is a sum of multiples of a few curves. Each of the
 * first `n_terms` multiples costs a pass over the lists. The others hardly move with the
 * parameters, so they are `held` at typical values, and `linear_part` has their first-order effect.
 */
real sparse_log_lik(matrix table, array[] int item_row, data vector amount, array[] int entry,
                    array[] int first_entry, array[] int first_row, data vector batch_weight,
                    array[] int first_node, array[] int last_node, int n_terms,
                    data vector to_terms, data vector from_terms, data vector held,
                    data vector linear_part) {
  matrix[rows(table), cols(table)] log_prob = table + table[item_row];
  vector[size(batch_weight)] log_lik;
  int basis_end = 0;
  int held_end = 0;
  for (b in 1:size(batch_weight)) {
    int N = first_row[b + 1] - first_row[b];
    int Q = last_node[b] - first_node[b] + 1;
    int K = min(n_terms, Q);
    int start = first_entry[first_row[b]];
    int E = first_entry[first_row[b + 1]] - start;
    array[E] int own_entry = segment(entry, start, E);
    array[N + 1] int own_first;
    matrix[rows(table), K] row_terms;
    matrix[N, Q] terms;
    for (n in 1:N + 1) {
      own_first[n] = first_entry[first_row[b] + n - 1] - start + 1;
    }
    if (K == Q) {  // the terms are then just the nodes
      row_terms = block(log_prob, 1, first_node[b], rows(table), Q);
    } else {
      row_terms = block(log_prob, 1, first_node[b], rows(table), Q)
                  * to_matrix(segment(to_terms, basis_end + 1, Q * K), Q, K);
    }
    for (k in 1:K) {
      terms[:, k] = csr_matrix_times_vector(N, rows(table), segment(amount, start, E), own_entry,
                                            own_first, col(row_terms, k));
    }
    for (k in K + 1:Q) {
      terms[:, k] = segment(held, held_end + 1, N);
      held_end += N;
    }
    log_lik[b] = -categorical_logit_glm_lpmf(1 | terms, zeros_vector(Q),
                    to_matrix(segment(from_terms, basis_end + 1, Q * Q), Q, Q));
    basis_end += Q * Q;
  }
  return dot_product(batch_weight, log_lik) + dot_product(linear_part, to_vector(log_prob));
}
