// Bends the whole line onto less than half a turn each way.
vector arctan(vector x) {
  return 2 * atan(x);
}
