// For each heading, the log of a component's weight times its von Mises density.
vector von_mises_part(data vector heading, array[] int cell, vector log_weight,
                      vector mu, vector kappa) {
  return fma(kappa[cell], cos(heading - mu[cell]) - 1,
             (log_weight + von_mises_peak(kappa))[cell]);
}
