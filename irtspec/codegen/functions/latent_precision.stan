/** The prior precision of a person's traits, followed by standard normal effects: L in all. */
matrix latent_precision(matrix cholesky, vector sd_trait, int L) {
  int D = size(sd_trait);
  matrix[L, L] precision = identity_matrix(L);
  precision[1:D, 1:D] = chol2inv(cholesky) ./ (sd_trait * sd_trait');
  return precision;
}
