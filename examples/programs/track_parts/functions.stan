// The size of some kappas: about the largest, and never under 3.
real kappa_scale(vector kappa) {
  return 3 + dot_self(kappa) / (1 + sum(kappa));
}

// The linear predictors of C conditions, and then any slopes. The sampler's
// coordinates are the logs of those kappas, and the slopes in units of them.
vector from_log_kappas_lp(vector x, int C) {
  vector[C] kappa = exp(x[ : C]);
  vector[C] log_slope = log1m_exp(-kappa);  // of softplus
  target += sum(x[ : C] - log_slope);
  if (size(x) == C) {
    return kappa + log_slope;
  }
  real scale = kappa_scale(kappa);
  target += (size(x) - C) * log(scale);
  return append_row(kappa + log_slope, scale * x[(C + 1): ]);
}

// What the headings say of a direction is a weighted sum of these.
vector kappa_powers(vector kappa) {
  return append_row(1, append_row(kappa, square(kappa)));
}

// Always positive, and close to x itself above 3.
vector softplus(vector x) {
  return log1p_exp(x);
}

// A window that keeps angles on one turn. Its images sum to a constant, so it is not a prior.
real one_turn_lpdf(vector x) {
  return -sum(log(cosh(4 * x) + cosh(4 * pi())));  // steep, or chains stick on other images
}

// Non-centred intercepts: r = location + scale * z for each level, with the
// location and scale that a normal approximation to its own data implies. That
// moves only the sampler's coordinates, not the model. A is 1 for angles.
vector group_intercepts_lp(vector z, vector precision, vector pull, int A) {
  vector[size(z)] from_location = z .* inv_sqrt(precision);
  target += -0.5 * sum(log(precision));
  if (A) {
    target += one_turn_lpdf(from_location);
  }
  return pull ./ precision + from_location;
}

// Stretches the sampler's coordinates to the variances that they need.
vector stretch_each_lp(vector z, vector variance) {
  target += 0.5 * sum(log(variance));
  return z .* sqrt(variance);
}

// Coefficients of which some are angles, from the sampler's coordinates.
vector angles_lp(vector z, data vector centre, data matrix axes, data matrix window) {
  target += one_turn_lpdf(window * z);
  return centre + axes * z;
}

// Non-centred group effects: r = location + scale * z for each level, with the
// location and scale that a normal approximation to its own data implies. The
// approximation (info, pull) moves only the sampler's coordinates, not the
// model. The algebra is a Cholesky solve, done for all levels at once.
matrix group_effects_lp(matrix z, matrix root, array[,] vector info, vector pull, int A) {
  int J = rows(z);
  int K = cols(z);
  matrix[K, K] precision = crossprod(mdivide_left_tri_low(root, identity_matrix(K)));
  array[K, K] vector[J] C;
  array[K] vector[J] v;
  for (a in 1:K) {
    v[a] = segment(pull, (a - 1) * J + 1, J);
    for (b in 1:a) {
      vector[J] s = precision[a, b] + info[a, b];
      for (c in 1:(b - 1)) {
        s -= C[a, c] .* C[b, c];
      }
      C[a, b] = a == b ? sqrt(s) : s ./ C[b, b];
      v[a] = a == b ? v[a] ./ C[a, a] : v[a] - C[a, b] .* v[b];
    }
    target += -sum(log(C[a, a]));
  }
  matrix[J, K] r;
  for (back in 1:K) {
    int a = K + 1 - back;
    vector[J] s = v[a] + z[ : , a];
    for (c in (a + 1):K) {
      s -= C[c, a] .* r[ : , c];
    }
    r[ : , a] = s ./ C[a, a];
  }
  // The first A effects are angles. Their windows follow their locations.
  for (a in 1:A) {
    target += one_turn_lpdf(z[ : , a] ./ C[a, a]);
  }
  return r;
}

// What each level's data say about its effects, times a factor.
array[,] vector info_times(real factor, data array[,] vector info) {
  array[size(info), size(info)] vector[size(info[1, 1])] scaled;
  for (a in 1:size(info)) {
    for (b in 1:size(info)) {
      scaled[a, b] = factor * info[a, b];
    }
  }
  return scaled;
}

// Wraps directions onto [-pi, pi).
vector circular_modulo(vector x) {
  return x - 2 * pi() * floor((x + pi()) / (2 * pi()));
}

// Each row of r is normal about zero, with the covariance root * root'. Its
// first A columns are angles, so the density sums over whole turns of them.
real wrapped_normal_lpdf(matrix r, matrix root, data matrix turns, int A) {
  matrix[cols(r), cols(r)] whiten = mdivide_left_tri_low(root, identity_matrix(cols(r)))';
  matrix[rows(r), cols(r)] nearest = r;
  nearest[ : , :A] -= 2 * pi() * round(r[ : , :A] / (2 * pi()));
  matrix[rows(r), cols(r)] e = nearest * whiten;
  real lp = -0.5 * dot_self(to_vector(e)) - rows(r) * sum(log(diagonal(root)));
  if (rows(turns) == 1) return lp;
  matrix[rows(turns), cols(r)] shift = 2 * pi() * turns * whiten;
  matrix[rows(turns), rows(r)] images = append_col(shift, 0.5 * rows_dot_self(shift))
                                        * -append_col(e, ones_vector(rows(r)))';
  for (j in 1:rows(r)) lp += log_sum_exp(images[ : , j]);
  return lp;
}

// The log of a prior that is proportional to 1 / (1 + kappa). It is flat near
// zero, flat in the log of a large kappa, and fades out above the knee.
vector kappa_prior(vector kappa, real knee) {
  return -log1p(kappa) - log1p(kappa / knee) - kappa / 1e8;
}

// The default prior of each condition's kappa, as a density of its linear
// predictor. Conditions that share coefficients have weights under 1.
real softplus_kappa_lpdf(vector eta, data vector weight, real knee) {
  return dot_product(weight, kappa_prior(log1p_exp(eta), knee) + log_inv_logit(eta));
}

// The von Mises log density at its mode. This is the costly part of the
// density, so neighbours with one kappa share it.
vector von_mises_peak(vector kappa) {
  vector[size(kappa)] peak;
  real latest;
  for (c in 1:size(kappa)) {
    if (c == 1 || kappa[c] != kappa[c - 1]) {
      // At a large kappa, Stan's gradient loses its digits and this series has them all.
      latest = kappa[c] < 1e5 ? von_mises_lpdf(0 | 0, kappa[c])
               : log(kappa[c] / (2 * pi())) / 2 - 1 / (8 * kappa[c]);
    }
    peak[c] = latest;
  }
  return peak;
}

// The von Mises log density, less its value at the mode. Closeness is the
// cosine of the angle from the mode, less 1.
vector von_mises_kernel(vector closeness, vector kappa) {
  return kappa .* closeness;
}

// Each heading is von Mises about mu, with concentration kappa.
// That pull adds, as a vector, to one of persistence toward the previous heading.
real track_lpdf(vector heading, vector mu, vector kappa, vector persistence, vector instant,
  array[] int previous) {
  int N = size(heading);
  // A heading that starts a track is taken as given, so it counts for nothing.
  array[N] int before;
  vector[N] count;
  for (n in 1:N) {
    before[n] = previous[n] > 0 ? previous[n] : n;
    count[n] = previous[n] > 0;
  }
  vector[N] last = heading[before];
  // The pull toward the mode and the pull toward the previous heading add as vectors.
  // When a direction changes, the share instant of the second pull turns with it at once.
  vector[N] turned_mu = last + mu - mu[before];
  vector[N] x = kappa .* cos(mu)
    + persistence .* ((1 - instant) .* cos(last) + instant .* cos(turned_mu));
  vector[N] y = kappa .* sin(mu)
    + persistence .* ((1 - instant) .* sin(last) + instant .* sin(turned_mu));
  vector[N] strength = hypot(x, y);
  vector[N] log_density = von_mises_peak(strength)
    + von_mises_kernel((x .* cos(heading) + y .* sin(heading)) ./ strength - 1, strength);
  return dot_product(count, log_density);
}
