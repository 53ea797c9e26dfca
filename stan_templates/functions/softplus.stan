// Always positive, and close to x itself above 3.
vector softplus(vector x) {
  return log1p_exp(x);
}
