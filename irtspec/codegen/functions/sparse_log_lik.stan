/**
 * The log likelihood of each batch of persons who share few items with others. Each person lists
 * rows of the table, and how much of each to add. Nodes are summed out as in marginal_log_lik.
 */
vector sparse_log_lik(matrix table, array[] int item_row, data vector amount, array[] int entry,
                      array[] int first_entry, array[] int first_row, array[] int first_node,
                      array[] int last_node) {
  matrix[rows(table), cols(table)] log_prob = table + table[item_row];
  vector[size(first_node)] log_lik;
  for (b in 1:size(first_node)) {
    int N = first_row[b + 1] - first_row[b];
    int Q = last_node[b] - first_node[b] + 1;
    int start = first_entry[first_row[b]];
    int E = first_entry[first_row[b + 1]] - start;
    array[E] int own_entry = segment(entry, start, E);
    array[N + 1] int own_first;
    matrix[N, Q] joint;
    for (n in 1:N + 1) {
      own_first[n] = first_entry[first_row[b] + n - 1] - start + 1;
    }
    for (q in 1:Q) {
      joint[:, q] = csr_matrix_times_vector(N, rows(table), segment(amount, start, E), own_entry,
                                            own_first, col(log_prob, first_node[b] + q - 1));
    }
    log_lik[b] = sum(col(joint, 1))
                 - categorical_logit_glm_lpmf(1 | joint, zeros_vector(Q), identity_matrix(Q));
  }
  return log_lik;
}
