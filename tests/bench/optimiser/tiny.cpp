// Nests of a few iterations, where any check before the loops shows.

#include "matrix.h"

KERNEL void tiny_product(Matrix<double> &c, const Matrix<double> &a, const Matrix<double> &b) {
  for (size_t i = 0; i < a.rows(); i++)
    for (size_t j = 0; j < b.columns(); j++) {
      double sum = 0;
      for (size_t k = 0; k < a.columns(); k++)
        sum += a(i, k) * b(k, j);
      c(i, j) = sum;
    }
}
BENCH(tiny_product, 3, 6, 12) {
  Matrix<double> c(n, n), a(n, n), b(n, n);
  watch_all(c, a, b);
  TIME(tiny_product(c, a, b));
}

KERNEL void tiny_matrix_vector(float *y, const float *a, const float *x, int n) {
  for (int i = 0; i < n; i++) {
    y[i] = 0;
    for (int j = 0; j < n; j++)
      y[i] += a[i * n + j] * x[j];
  }
}
BENCH(tiny_matrix_vector, 3, 7, 16) {
  float *y = floats(n), *a = floats(n * n), *x = floats(n);
  TIME(tiny_matrix_vector(y, a, x, n));
}

KERNEL void tiny_transpose(double *to, const double *from, unsigned n) {
  for (unsigned r = 0; r < n; r++)
    for (unsigned c = 0; c < n; c++)
      to[c * n + r] = from[r * n + c];
}
BENCH(tiny_transpose, 4, 9, 15) {
  double *to = doubles(n * n), *from = doubles(n * n);
  TIME(tiny_transpose(to, from, n));
}

KERNEL void transform_points(float (*out)[4], const float (*in)[4], const float (*transform)[4],
                             int count) {
  for (int point = 0; point < count; point++)
    for (int r = 0; r < 4; r++) {
      float sum = 0;
      for (int c = 0; c < 4; c++)
        sum += transform[r][c] * in[point][c];
      out[point][r] = sum;
    }
}
BENCH(transform_points, 3, 8, 14) {
  auto rows = [](int count) { return reinterpret_cast<float (*)[4]>(floats(4 * count)); };
  auto out = rows(n), in = rows(n), transform = rows(4);
  TIME(transform_points(out, in, transform, n));
}

// The coefficients of the product of two polynomials.
KERNEL void tiny_polynomial_product(int *product, const int *p, const int *q, long n) {
  for (long i = 0; i < 2 * n - 1; i++)
    product[i] = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      product[i + j] += p[i] * q[j];
}
BENCH(tiny_polynomial_product, 3, 5, 11) {
  int *product = ints(2 * n), *p = ints(n), *q = ints(n);
  TIME(tiny_polynomial_product(product, p, q, n));
}
