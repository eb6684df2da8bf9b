// Matrices with vectors.

#include "matrix.h"

using std::vector;

KERNEL void matrix_vector(vector<float> &y, const Matrix<float> &a, const vector<float> &x) {
  for (size_t i = 0; i < a.rows(); i++) {
    float sum = 0;
    for (size_t j = 0; j < a.columns(); j++)
      sum += a(i, j) * x[j];
    y[i] = sum;
  }
}
BENCH(matrix_vector, 40, 256, 1500) {
  Matrix<float> a(n, n);
  vector<float> y(n), x(n);
  watch_all(y, a, x);
  TIME(matrix_vector(y, a, x));
}

KERNEL void transposed_matrix_vector(double *y, const double *a, const double *x, int rows,
                                     int columns) {
  for (int j = 0; j < columns; j++) {
    y[j] = 0;
    for (int i = 0; i < rows; i++)
      y[j] += a[i * columns + j] * x[i];
  }
}
BENCH(transposed_matrix_vector, 30, 300, 1400) {
  double *y = doubles(n), *a = doubles((n + 10) * n), *x = doubles(n + 10);
  TIME(transposed_matrix_vector(y, a, x, n + 10, n));
}

// A += u v' + v u', and then y = A x
KERNEL void rank_2_update(Matrix<double> &a, const vector<double> &u, const vector<double> &v,
                          const vector<double> &x, vector<double> &y) {
  const int n = a.rows();
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a(i, j) += u[i] * v[j] + v[i] * u[j];
  for (int i = 0; i < n; i++) {
    y[i] = 0;
    for (int j = 0; j < n; j++)
      y[i] += a(i, j) * x[j];
  }
}
BENCH(rank_2_update, 48, 250, 1200) {
  Matrix<double> a(n, n);
  vector<double> u(n), v(n), x(n), y(n);
  watch_all(a, u, v, x, y);
  TIME(rank_2_update(a, u, v, x, y));
}

// p += A x and q += A' y
KERNEL void both_products(double *p, double *q, const double *a, const double *x, const double *y,
                          int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      p[i] += a[i * n + j] * x[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      q[i] += a[j * n + i] * y[j];
}
BENCH(both_products, 36, 280, 1600) {
  double *p = doubles(n), *q = doubles(n), *a = doubles(n * n), *x = doubles(n), *y = doubles(n);
  TIME(both_products(p, q, a, x, y, n));
}

// A step of gradient descent with weight decay and momentum.
KERNEL void momentum_step(vector<float> &weights, vector<float> &speed, const vector<float> &slope) {
  const size_t n = weights.size();
  for (size_t i = 0; i < n; i++)
    weights[i] *= 0.999f;
  for (size_t i = 0; i < n; i++)
    speed[i] = 0.9f * speed[i] + slope[i];
  for (size_t i = 0; i < n; i++)
    weights[i] -= 0.01f * speed[i];
}
BENCH(momentum_step, 100, 20000, 3000000) {
  vector<float> weights(n), speed(n), slope(n);
  watch_all(weights, speed, slope);
  TIME(momentum_step(weights, speed, slope));
}
