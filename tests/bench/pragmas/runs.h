// The data and the sizes, for both forms of the kernels.

BENCH(product, 1000) {
  double *c = doubles(n * n), *a = doubles(n * n), *b = doubles(n * n);
  TIME(product(c, a, b, n));
}

BENCH(transpose, 2000) {
  float *to = floats(n * n), *from = floats(n * n);
  TIME(transpose(to, from, n));
}

BENCH(column_means, 1000) {
  double *mean = doubles(n), *data = doubles(n * n);
  TIME(column_means(mean, data, n));
}

BENCH(rows_times_vector, 1000) {
  float *y = floats(n), *a = floats(n * n), *x = floats(n);
  TIME(rows_times_vector(y, a, x, n));
}

BENCH(gram, 300) {
  void *g = doubles(n * n), *a = doubles(n * n);
  TIME(gram(n, g, a));
}

BENCH(two_passes, 500000) {
  float *a = floats(n), *b = floats(n), *c = floats(n);
  TIME(two_passes(a, b, c, n));
}

BENCH(running_sum, 20000) {
  int *sum = ints(n);
  float *root = floats(n), *a = floats(n);
  TIME(running_sum(sum, root, a, n));
}

BENCH(smooth_in_place, 1000) {
  float *grid = floats(n * n);
  TIME(smooth_in_place(grid, n));
}

BENCH(wavefront, 200) {
  void *grid = doubles(n * n);
  TIME(wavefront(n, grid));
}

BENCH(filter, 3000) {
  float *out = floats(n), *in = floats(n + 64), *taps = floats(64);
  TIME(filter(out, in, taps, n, 63));
}
