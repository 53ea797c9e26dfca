// The von Mises log density at its mode. This is the costly part of the
// density, so neighbours with one kappa share it.
vector von_mises_peak(vector kappa) {
  vector[size(kappa)] peak;
  for (c in 1:size(kappa)) {
    peak[c] = c > 1 && kappa[c] == kappa[c - 1]
              ? peak[c - 1] : von_mises_lpdf(0 | 0, kappa[c]);
  }
  return peak;
}
