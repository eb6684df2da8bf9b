// Gram matrices, triangular solves and factorisations. With -DLIBRARY, OpenBLAS does the same work.
// Those that work in place copy their input first, so that every call is alike.
#include "dense.h"
#include <math.h>
#include <string.h>

// Symmetric and diagonally dominant, and so positive definite. No row needs a pivot.
static double *dominant_matrix(int n) {
  double *a = doubles(n * n);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++)
      a[j * n + i] = a[i * n + j];
    a[i * n + i] += 2 * n;
  }
  return a;
}

#ifdef LIBRARY
void dgetrf_(int *, int *, double *, int *, int *, int *);
void dpotrf_(const char *, int *, double *, int *, int *, size_t);
static int status;
#define CALL(name, library) library
#else
#define CALL(name, library) name(n, x, a)
#endif

#define CASE_FROM(name, source, library)                                                           \
  BENCH(name, SIZES) {                                                                             \
    double *x = doubles(n * n), *a = dominant_matrix(n), *input = dominant_matrix(n);              \
    int pivots[n];                                                                                 \
    TIME((memcpy(x, source, sizeof(double[n][n])), CALL(name, library)));                          \
  }
#define CASE(name, library) CASE_FROM(name, input, library)
#define GRAM(across) cblas_dsyrk(CblasRowMajor, CblasLower, across, n, n, 1, a, n, 1, x, n)
#define SOLVE(half)                                                                                \
  cblas_dtrsm(CblasRowMajor, CblasLeft, half, CblasNoTrans, CblasNonUnit, n, n, 1, a, n, x, n)
#define LU dgetrf_(&n, &n, x, &n, pivots, &status)
#define CHOLESKY dpotrf_("U", &n, x, &n, &status, 1)

KERNEL void gram_of_rows(int n, double *c, const double *a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * a[j * n + k];
      c[i * n + j] += sum;
    }
}
CASE(gram_of_rows, GRAM(CblasNoTrans))

KERNEL void gram_of_columns(int n, double *c, const double *a) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j <= i; j++)
        c[i * n + j] += a[k * n + i] * a[k * n + j];
}
CASE(gram_of_columns, GRAM(CblasTrans))

KERNEL void solve_by_columns(int n, double *x, const double *l) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      double rest = x[i * n + j];
      for (int k = 0; k < i; k++)
        rest -= l[i * n + k] * x[k * n + j];
      x[i * n + j] = rest / l[i * n + i];
    }
}
CASE(solve_by_columns, SOLVE(CblasLower))

KERNEL void solve_by_rows(int n, double *x, const double *l) {
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < i; k++)
      for (int j = 0; j < n; j++)
        x[i * n + j] -= l[i * n + k] * x[k * n + j];
    for (int j = 0; j < n; j++)
      x[i * n + j] /= l[i * n + i];
  }
}
CASE(solve_by_rows, SOLVE(CblasLower))

KERNEL void solve_upwards(int n, double *x, const double *u) {
  for (int k = n - 1; k >= 0; k--) {
    for (int j = 0; j < n; j++)
      x[k * n + j] /= u[k * n + k];
    for (int i = 0; i < k; i++)
      for (int j = 0; j < n; j++)
        x[i * n + j] -= u[i * n + k] * x[k * n + j];
  }
}
CASE(solve_upwards, SOLVE(CblasUpper))

KERNEL void lu_by_elimination(int n, double *a, const double *unused) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      a[i * n + k] /= a[k * n + k];
      for (int j = k + 1; j < n; j++)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
}
CASE(lu_by_elimination, LU)

KERNEL void lu_by_rows(int n, double *a, const double *unused) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
      a[i * n + j] /= a[j * n + j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
  }
}
CASE(lu_by_rows, LU)

KERNEL void lu_of_doolittle(int n, double *a, const double *unused) {
  for (int s = 0; s < n; s++) {
    for (int j = s; j < n; j++) {
      double rest = a[s * n + j];
      for (int k = 0; k < s; k++)
        rest -= a[s * n + k] * a[k * n + j];
      a[s * n + j] = rest;
    }
    for (int i = s + 1; i < n; i++) {
      double rest = a[i * n + s];
      for (int k = 0; k < s; k++)
        rest -= a[i * n + k] * a[k * n + s];
      a[i * n + s] = rest / a[s * n + s];
    }
  }
}
CASE(lu_of_doolittle, LU)

KERNEL void cholesky_by_rows(int n, double *a, const double *unused) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        a[i * n + j] -= a[i * n + k] * a[j * n + k];
      a[i * n + j] /= a[j * n + j];
    }
    for (int k = 0; k < i; k++)
      a[i * n + i] -= a[i * n + k] * a[i * n + k];
    a[i * n + i] = sqrt(a[i * n + i]);
  }
}
CASE(cholesky_by_rows, CHOLESKY)

KERNEL void cholesky_by_columns(int n, double *l, const double *a) {
  for (int j = 0; j < n; j++) {
    double diagonal = a[j * n + j];
    for (int k = 0; k < j; k++)
      diagonal -= l[j * n + k] * l[j * n + k];
    l[j * n + j] = sqrt(diagonal);
    for (int i = j + 1; i < n; i++) {
      double rest = a[i * n + j];
      for (int k = 0; k < j; k++)
        rest -= l[i * n + k] * l[j * n + k];
      l[i * n + j] = rest / l[j * n + j];
    }
  }
}
// It reads a, but OpenBLAS works in place.
CASE_FROM(cholesky_by_columns, a, CHOLESKY)

KERNEL void cholesky_by_updates(int n, double *a, const double *unused) {
  for (int k = 0; k < n; k++) {
    a[k * n + k] = sqrt(a[k * n + k]);
    for (int i = k + 1; i < n; i++)
      a[i * n + k] /= a[k * n + k];
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j <= i; j++)
        a[i * n + j] -= a[i * n + k] * a[j * n + k];
  }
}
CASE(cholesky_by_updates, CHOLESKY)
