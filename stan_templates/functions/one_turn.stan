// A window that keeps angles within about half a turn of zero, without walls.
// The weights of an angle's images sum to a constant, so it is not a prior.
real one_turn_lpdf(vector x) {
  return -sum(log(cosh(2 * x) + cosh(2 * pi())));
}
