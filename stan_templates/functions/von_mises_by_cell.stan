// For each cell, the von Mises log density of all its rows, from their count,
// mean direction and resultant length. It is exact.
vector von_mises_by_cell(data vector direction, vector mu, vector kappa,
                         data vector n, data vector resultant) {
  return n .* von_mises_peak(kappa) + kappa .* (resultant .* cos(direction - mu) - n);
}
