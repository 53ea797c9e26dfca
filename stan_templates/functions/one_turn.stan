// A window that keeps angles within about half a turn of zero, without walls.
// The weights of an angle's images sum to a constant, so it is not a prior.
// With softer edges, chains would stray onto other images and stick there.
real one_turn_lpdf(vector x) {
  return -sum(log(cosh(4 * x) + cosh(4 * pi())));
}
