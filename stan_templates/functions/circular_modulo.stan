// Wraps directions onto [-pi, pi).
vector circular_modulo(vector x) {
  return x - 2 * pi() * floor((x + pi()) / (2 * pi()));
}
