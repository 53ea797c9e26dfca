// The square of the density at the mode, over kappa + 4, is a ratio of two polynomials in x, fitted
// for the least greatest error. The log density is within 1e-12 at any kappa.
vector von_mises_peak(vector kappa) {
  array[15] real above = {
    0.01712771439527148, 0.151173933212426, 0.6028362019022542, 1.4462264495729422,
    2.3712549858769973, 2.9138939510149706, 2.9120926130104414, 2.4892958932970672,
    1.868543372876535, 1.2297379805117874, 0.8329398444138613, 0.3561224898453299,
    0.2968701014158566, 0.03365895090053545, 0.07389269796920382};
  array[14] real below = {
    0.16360987921688133, 1.9286963202045444, 4.55194859117176, 14.78030501987293,
    12.74325740864514, 25.573820227803303, 9.785221860129637, 22.256322622475142,
    1.8474773064901577, 12.848354705984535, -1.15000922851885, 4.955959815150098,
    -0.7281270320129369, 1.0};
  if (min(kappa) < 0) reject("A von Mises kappa cannot be negative.");
  vector[size(kappa)] x = 1 - 8 * inv(kappa + 4);
  vector[size(kappa)] top = above[1] * x + above[2];
  vector[size(kappa)] bottom = below[1] * x + below[2];
  for (k in 3:15) top = top .* x + above[k];
  for (k in 3:14) bottom = bottom .* x + below[k];
  return log((kappa + 4) .* top ./ bottom) / 2;
}
