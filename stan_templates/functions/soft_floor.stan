// Keeps a linear predictor from sinking to where its link is flat.
real soft_floor_lpdf(vector x, real limit, real weight) {
  return weight * sum(log_inv_logit(x - limit));
}
