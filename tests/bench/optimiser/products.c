// Products of dense matrices.

#include "bench.h"

// C = alpha A B + beta C
KERNEL void scaled_product(int n, double alpha, double beta, double c[n][n], double a[n][n],
                           double b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = alpha * sum + beta * c[i][j];
    }
}
BENCH(scaled_product, 30, 128, 450) {
  void *c = doubles(n * n), *a = doubles(n * n), *b = doubles(n * n);
  TIME(scaled_product(n, 1.5, 0.5, c, a, b));
}

// C = A B', where A and B have rows of `depth` elements
KERNEL void product_with_transpose(float *c, const float *a, const float *b, size_t rows,
                                   size_t columns, size_t depth) {
  for (size_t i = 0; i < rows; i++)
    for (size_t j = 0; j < columns; j++) {
      float sum = 0;
      for (size_t k = 0; k < depth; k++)
        sum += a[i * depth + k] * b[j * depth + k];
      c[i * columns + j] = sum;
    }
}
BENCH(product_with_transpose, 32, 150, 460) {
  float *c = floats(n * (n + 6)), *a = floats(n * n), *b = floats((n + 6) * n);
  TIME(product_with_transpose(c, a, b, n, n + 6, n));
}

enum { MOST = 380 };
double first[MOST][MOST], second[MOST][MOST], third[MOST][MOST];
double partial[MOST][MOST], whole[MOST][MOST];

KERNEL void chained_product(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      partial[i][j] = 0;
      for (int k = 0; k < n; k++)
        partial[i][j] += first[i][k] * second[k][j];
    }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      whole[i][j] = 0;
      for (int k = 0; k < n; k++)
        whole[i][j] += partial[i][k] * third[k][j];
    }
}
BENCH(chained_product, 25, 120, 360) {
  void *matrices[] = {first, second, third, partial, whole};
  for (int at = 0; at < 5; at++)
    watch_doubles(matrices[at], n * MOST);
  TIME(chained_product(n));
}

KERNEL void quantised_product(int *c, const short *a, const short *b, unsigned n) {
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < n; j++) {
      int sum = 0;
      for (unsigned k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum >> 4;
    }
}
BENCH(quantised_product, 40, 160, 500) {
  int *c = ints(n * n);
  short *a = shorts(n * n), *b = shorts(n * n);
  TIME(quantised_product(c, a, b, n));
}

// The lower half of C += alpha A A'
KERNEL void rank_k_update(double *c, const double *a, double alpha, long n, long depth) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j <= i; j++)
      for (long k = 0; k < depth; k++)
        c[i * n + j] += alpha * a[i * depth + k] * a[j * depth + k];
}
BENCH(rank_k_update, 36, 140, 512) {
  double *c = doubles(n * n), *a = doubles(n * (n - 8));
  TIME(rank_k_update(c, a, 0.25, n, n - 8));
}

// C = U B, where U is upper triangular
KERNEL void triangular_product(int n, float c[n][n], float u[n][n], float b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int k = i; k < n; k++)
        c[i][j] += u[i][k] * b[k][j];
    }
}
BENCH(triangular_product, 45, 200, 550) {
  void *c = floats(n * n), *u = floats(n * n), *b = floats(n * n);
  TIME(triangular_product(n, c, u, b));
}

// C = S B, where only the lower half of the symmetric S is stored
KERNEL void symmetric_product(double *c, const double *s, const double *b, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k <= i; k++)
        sum += s[i * n + k] * b[k * n + j];
      for (int k = i + 1; k < n; k++)
        sum += s[k * n + i] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
BENCH(symmetric_product, 24, 110, 420) {
  double *c = doubles(n * n), *s = doubles(n * n), *b = doubles(n * n);
  TIME(symmetric_product(c, s, b, n));
}
