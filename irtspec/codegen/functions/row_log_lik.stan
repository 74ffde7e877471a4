/**
 * The log likelihood of each row of persons, summed over the nodes of the grid.
 *
 * log p(responses, node) is a sum of rows of the table. Similar persons form a batch: they
 * share some rows, x says which others each of them adds, and only a window of nodes matters.
 */
vector row_log_lik(matrix table, data matrix x_transposed, array[] int first_row,
                   array[] int first_shared, array[] int shared,
                   array[] int first_column, array[] int added,
                   array[] int first_node, array[] int last_node) {
  vector[cols(x_transposed)] log_lik;
  for (b in 1:size(first_node)) {
    int N = first_row[b + 1] - first_row[b];
    int S = first_shared[b + 1] - first_shared[b];
    int C = first_column[b + 1] - first_column[b];
    array[S] int common = shared[first_shared[b]:first_shared[b + 1] - 1];
    matrix[N, last_node[b] - first_node[b] + 1] joint
      = append_col(block(x_transposed, 1, first_row[b], C, N)', rep_matrix(1, N, S))
        * table[append_array(segment(added, first_column[b], C), common),
                first_node[b]:last_node[b]];
    for (n in 1:N) {
      log_lik[first_row[b] + n - 1] = log_sum_exp(joint[n]);
    }
  }
  return log_lik;
}
