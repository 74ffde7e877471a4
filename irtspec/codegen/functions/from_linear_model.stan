/**
 * Latents whose posterior would make `raw` standard normal if score = centre + loadings * latents
 * + unit noise. `root` is the Cholesky factor of that posterior's precision, and `pull` is the
 * traits' prior mean times their prior precision.
 */
matrix from_linear_model(matrix raw, data matrix score, vector centre, matrix loadings,
                         matrix root, matrix pull) {
  matrix[cols(raw), cols(raw)] covariance = chol2inv(root);
  matrix[rows(loadings), cols(raw)] weights = loadings * covariance;
  return score * weights
         + append_col(append_col(raw, pull), ones_vector(rows(raw)))
           * append_row(append_row(root' * covariance, covariance[1:cols(pull)]),
                        -centre' * weights);
}
