/**
 * The log likelihood of all persons, each summed over the nodes of the grid.
 *
 * log p(responses, node) is a sum of rows of the table. Similar persons form a batch: they
 * share some rows, x says which others each of them adds, and only a window of nodes matters.
 * At any one node, log p(y) = log p(y, node) - log p(node | y). The last term is a softmax
 * regression on x, which Stan computes in one call with analytic gradients. If x's rows of the
 * table are linear in the node, that regression needs only each person's sum of their slopes.
 */
real marginal_log_lik(matrix table, data matrix x_transposed, data row_vector x_total,
                      data vector batch_weight, array[] int first_row,
                      array[] int first_shared, array[] int shared,
                      array[] int first_column, array[] int added,
                      array[] int first_node, array[] int last_node, array[] int is_linear) {
  vector[size(batch_weight)] log_lik;
  for (b in 1:size(batch_weight)) {
    int N = first_row[b + 1] - first_row[b];
    int S = first_shared[b + 1] - first_shared[b];
    int C = first_column[b + 1] - first_column[b];
    int Q = last_node[b] - first_node[b] + 1;
    array[S] int common = shared[first_shared[b]:first_shared[b + 1] - 1];
    vector[Q] base = (ones_row_vector(S) * table[common, first_node[b]:last_node[b]])';
    int last = is_linear[b] ? first_node[b] + 1 : last_node[b];
    matrix[C, last - first_node[b] + 1] change
      = table[segment(added, first_column[b], C), first_node[b]:last];
    log_lik[b] = N * base[1] + segment(x_total, first_column[b], C) * col(change, 1);
    if (is_linear[b]) {
      vector[N] score = block(x_transposed, 1, first_row[b], C, N)'
                        * (col(change, 2) - col(change, 1));
      log_lik[b] -= categorical_logit_glm_lpmf(1 | to_matrix(score), base,
                                               to_matrix(linspaced_row_vector(Q, 0, Q - 1)));
    } else {
      log_lik[b] -= categorical_logit_glm_lpmf(1 | block(x_transposed, 1, first_row[b], C, N)',
                                               base, change);
    }
  }
  return dot_product(batch_weight, log_lik);
}
