/** A matrix in which each cell is the sum of the values that name it. */
matrix scattered(vector value, array[] int to_row, array[] int to_column, int R, int C) {
  matrix[R, C] cells = rep_matrix(0, R, C);
  for (i in 1:size(value)) {
    cells[to_row[i], to_column[i]] += value[i];
  }
  return cells;
}
