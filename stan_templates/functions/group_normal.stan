// Each row of r is normal about zero, with the covariance root * root'.
real group_normal_lpdf(matrix r, matrix root) {
  return -0.5 * dot_self(to_vector(mdivide_left_tri_low(root, r')))
         - rows(r) * sum(log(diagonal(root)));
}
