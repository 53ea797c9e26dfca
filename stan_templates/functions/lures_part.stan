// For each heading, the log of a weight times the mean of von Mises densities
// about its lures. Those run from its entry in first up to the next entry, and
// closeness is the cosine of the angle from the heading to a lure, less 1.
vector lures_part(data vector closeness, data vector share, array[] int first,
                  array[] int lure_cell, array[] int cell, vector log_weight,
                  vector kappa) {
  int M = size(closeness);
  vector[size(cell)] height = csr_matrix_times_vector(
    size(cell), M, share, linspaced_int_array(M, 1, M), first,
    exp(kappa[lure_cell] .* closeness));
  // The small number keeps the gradient finite where no lure is near.
  return (log_weight + von_mises_peak(kappa))[cell] + log(height + 1e-300);
}
