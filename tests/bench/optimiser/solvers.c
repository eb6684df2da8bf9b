// Solvers and factorisations. Each keeps its input, so that every call does the same work.

#include "bench.h"

#include <math.h>
#include <string.h>

// Symmetric and diagonally dominant, and so positive definite.
static void *dominant_matrix(int n) {
  double *a = doubles(n * n);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++)
      a[j * n + i] = a[i * n + j];
    a[i * n + i] += 2 * n;
  }
  return a;
}

// U x = b
KERNEL void back_substitution(double *x, const double *u, const double *b, int n) {
  for (int i = n - 1; i >= 0; i--) {
    double rest = b[i];
    for (int j = i + 1; j < n; j++)
      rest -= u[i * n + j] * x[j];
    x[i] = rest / u[i * n + i];
  }
}
BENCH(back_substitution, 40, 256, 1300) {
  double *x = doubles(n), *u = dominant_matrix(n), *b = doubles(n);
  TIME(back_substitution(x, u, b, n));
}

// L X = B, one column at a time
KERNEL void triangular_solve(size_t n, double x[n][n], double l[n][n], double b[n][n]) {
  for (size_t column = 0; column < n; column++)
    for (size_t i = 0; i < n; i++) {
      double rest = b[i][column];
      for (size_t k = 0; k < i; k++)
        rest -= l[i][k] * x[k][column];
      x[i][column] = rest / l[i][i];
    }
}
BENCH(triangular_solve, 28, 150, 520) {
  void *x = doubles(n * n), *l = dominant_matrix(n), *b = doubles(n * n);
  TIME(triangular_solve(n, x, l, b));
}

// Doolittle's method, without pivoting
KERNEL void lu(int n, double factors[n][n], double a[n][n]) {
  memcpy(factors, a, sizeof(double[n][n]));
  for (int step = 0; step < n; step++) {
    for (int column = step; column < n; column++)
      for (int k = 0; k < step; k++)
        factors[step][column] -= factors[step][k] * factors[k][column];
    for (int row = step + 1; row < n; row++) {
      for (int k = 0; k < step; k++)
        factors[row][step] -= factors[row][k] * factors[k][step];
      factors[row][step] /= factors[step][step];
    }
  }
}
BENCH(lu, 32, 180, 600) {
  void *factors = doubles(n * n), *a = dominant_matrix(n);
  TIME(lu(n, factors, a));
}

KERNEL void cholesky(double *l, const double *a, long n) {
  for (long j = 0; j < n; j++) {
    double diagonal = a[j * n + j];
    for (long k = 0; k < j; k++)
      diagonal -= l[j * n + k] * l[j * n + k];
    l[j * n + j] = sqrt(diagonal);
    for (long i = j + 1; i < n; i++) {
      double rest = a[i * n + j];
      for (long k = 0; k < j; k++)
        rest -= l[i * n + k] * l[j * n + k];
      l[i * n + j] = rest / l[j * n + j];
    }
  }
}
BENCH(cholesky, 35, 200, 750) {
  double *l = doubles(n * n), *a = dominant_matrix(n);
  TIME(cholesky(l, a, n));
}

// A = Q R, by the modified method
KERNEL void gram_schmidt(int n, double q[n][n], double r[n][n], double a[n][n]) {
  memcpy(q, a, sizeof(double[n][n]));
  for (int done = 0; done < n; done++) {
    double squares = 0;
    for (int row = 0; row < n; row++)
      squares += q[row][done] * q[row][done];
    double length = r[done][done] = sqrt(squares);
    for (int row = 0; row < n; row++)
      q[row][done] /= length;
    for (int later = done + 1; later < n; later++) {
      double overlap = 0;
      for (int row = 0; row < n; row++)
        overlap += q[row][done] * q[row][later];
      r[done][later] = overlap;
      for (int row = 0; row < n; row++)
        q[row][later] -= overlap * q[row][done];
    }
  }
}
BENCH(gram_schmidt, 26, 128, 400) {
  void *q = doubles(n * n), *r = doubles(n * n), *a = dominant_matrix(n);
  TIME(gram_schmidt(n, q, r, a));
}
