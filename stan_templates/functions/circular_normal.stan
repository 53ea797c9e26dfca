// The wrapped normal density of angles.
real circular_normal_lpdf(vector x, vector location, vector scale) {
  vector[7] k = linspaced_vector(7, -3, 3);
  real lp = 0;
  for (i in 1:size(x)) {
    real d = x[i] - location[i];
    d -= 2 * pi() * round(d / (2 * pi()));
    // A narrow one needs few images, and a wide one few Fourier terms.
    if (scale[i] < 2) {
      lp += log_sum_exp(-0.5 * square((d + 2 * pi() * k) / scale[i]))
            - log(sqrt(2 * pi()) * scale[i]);
    } else {
      lp += log(exp(-0.5 * square(k' * scale[i])) * cos(k * d) / (2 * pi()));
    }
  }
  return lp;
}
