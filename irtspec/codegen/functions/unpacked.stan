/**
 * A matrix whose cells, column by column, are the lowest 30 bits of each word, but for `amount`
 * at each `place`. Stan does this far faster than it reads a number for each cell.
 */
matrix unpacked(array[] int words, array[] int place, vector amount, int n_rows, int n_columns) {
  vector[30 * size(words)] cells;
  for (w in 1:size(words)) {
    int rest = words[w];
    for (bit in 1:30) {
      cells[30 * (w - 1) + bit] = rest % 2;
      rest = rest %/% 2;
    }
  }
  cells[place] = amount;
  return to_matrix(head(cells, n_rows * n_columns), n_rows, n_columns);
}
