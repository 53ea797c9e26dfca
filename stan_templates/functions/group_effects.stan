// Non-centred group effects: r = location + scale * z for each level, with the
// location and scale that a normal approximation to its own data implies. The
// approximation (info, pull) moves only the sampler's coordinates, not the
// model. The algebra is a Cholesky solve, done for all levels at once.
matrix group_effects_jacobian(matrix z, matrix root, data array[,] vector info,
                              vector pull, int A) {
  int J = rows(z);
  int K = cols(z);
  matrix[K, K] precision = chol2inv(root);
  array[K, K] vector[J] C;
  array[K] vector[J] v;
  for (a in 1:K) {
    v[a] = segment(pull, (a - 1) * J + 1, J);
    for (b in 1:a) {
      vector[J] s = precision[a, b] + info[a, b];
      for (c in 1:(b - 1)) {
        s -= C[a, c] .* C[b, c];
      }
      C[a, b] = a == b ? sqrt(s) : s ./ C[b, b];
      v[a] = a == b ? v[a] ./ C[a, a] : v[a] - C[a, b] .* v[b];
    }
    jacobian += -sum(log(C[a, a]));
  }
  matrix[J, K] r;
  for (a in reverse(linspaced_int_array(K, 1, K))) {
    vector[J] s = v[a] + z[ : , a];
    for (c in (a + 1):K) {
      s -= C[c, a] .* r[ : , c];
    }
    r[ : , a] = s ./ C[a, a];
  }
  // The first A effects are angles. Their windows follow their locations.
  for (a in 1:A) {
    jacobian += one_turn_lpdf(z[ : , a] ./ C[a, a]);
  }
  return r;
}
