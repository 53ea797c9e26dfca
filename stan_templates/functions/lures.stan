// A von Mises density about one of the lures, each as likely as the others.
real lures_lpdf(real heading, data vector shown, real kappa) {
  if (size(shown) == 0) {
    return negative_infinity();
  }
  return von_mises_lpdf(0 | 0, kappa) - log(size(shown))
         + log_sum_exp(kappa * (cos(heading - shown) - 1));
}
