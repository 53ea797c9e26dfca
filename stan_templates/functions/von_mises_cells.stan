// The von Mises log density of all the rows of each cell, from their count,
// mean direction and resultant length. It is exact.
real von_mises_cells_lpdf(vector direction, vector mu, vector kappa,
                          data vector n, data vector resultant) {
  real lp = dot_product(kappa, resultant .* cos(direction - mu) - n);
  // The normaliser is the costly part, so neighbours with one kappa share it.
  int first = 1;
  for (c in 1:size(n)) {
    if (c == size(n) || kappa[c + 1] != kappa[c]) {
      lp += sum(n[first:c]) * von_mises_lpdf(0 | 0, kappa[c]);
      first = c + 1;
    }
  }
  return lp;
}
