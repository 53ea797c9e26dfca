// Each row of r is normal about zero, with the covariance root * root'. Its
// first A columns are angles, so the density sums over whole turns of them.
real wrapped_normal_lpdf(matrix r, matrix root, data matrix turns, int A) {
  int J = rows(r);
  int K = cols(r);
  matrix[K, K] whiten = mdivide_left_tri_low(root, identity_matrix(K))';
  matrix[J, K] nearest = r;
  nearest[ : , :A] -= 2 * pi() * round(r[ : , :A] / (2 * pi()));
  matrix[J, K] e = nearest * whiten;
  real lp = -0.5 * dot_self(to_vector(e)) - J * sum(log(diagonal(root)));
  if (rows(turns) > 1) {
    matrix[rows(turns), K] shift = 2 * pi() * turns * whiten;
    matrix[rows(turns), J] images = append_col(shift, 0.5 * rows_dot_self(shift))
                                    * -append_col(e, ones_vector(J))';
    for (j in 1:J) {
      lp += log_sum_exp(images[ : , j]);
    }
  }
  return lp;
}
