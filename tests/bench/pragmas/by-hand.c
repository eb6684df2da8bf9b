// The kernels of marked.c, transformed by hand and promised that nothing overlaps.

#include "bench.h"

static long least(long a, long b) { return a < b ? a : b; }
static long greatest(long a, long b) { return a > b ? a : b; }

static inline __attribute__((always_inline)) void
product_rows(double *restrict c, const double *restrict a, const double *restrict b, long n, int rows) {
  for (long j = 0; j < rows * n; j++)
    c[j] = 0;
  long k = 0;
  for (; k + 4 <= n; k += 4)
#pragma clang loop vectorize(assume_safety)
    for (long j = 0; j < n; j++)
      for (int row = 0; row < rows; row++)
        for (int step = 0; step < 4; step++)
          c[row * n + j] += a[row * n + k + step] * b[(k + step) * n + j];
  for (; k < n; k++)
    for (int row = 0; row < rows; row++)
      for (long j = 0; j < n; j++)
        c[row * n + j] += a[row * n + k] * b[k * n + j];
}

KERNEL void product(double *restrict c, const double *restrict a, const double *restrict b, int n) {
  long i = 0;
  for (; i + 4 <= n; i += 4)
    product_rows(c + i * n, a + i * n, b, n, 4);
  for (; i < n; i++)
    product_rows(c + i * n, a + i * n, b, n, 1);
}

KERNEL void transpose(float *restrict to, const float *restrict from, int n) {
  for (long top = 0; top < n; top += 16)
    for (long left = 0; left < n; left += 16)
      for (long r = top; r < least(top + 16, n); r++)
        for (long c = left; c < least(left + 16, n); c++)
          to[r * n + c] = from[c * n + r];
}

KERNEL void column_means(double *restrict mean, const double *restrict data, int n) {
  for (long c = 0; c < n; c++)
    mean[c] = 0;
  for (long r = 0; r < n; r++)
    for (long c = 0; c < n; c++)
      mean[c] += data[r * n + c];
  for (long c = 0; c < n; c++)
    mean[c] /= n;
}

KERNEL void rows_times_vector(float *restrict y, const float *restrict a, const float *restrict x, int n) {
  long i = 0;
  for (; i + 4 <= n; i += 4) {
    float sums[4] = {0};
    for (long j = 0; j < n; j++)
      for (int row = 0; row < 4; row++)
        sums[row] += a[(i + row) * n + j] * x[j];
    for (int row = 0; row < 4; row++)
      y[i + row] = sums[row];
  }
  for (; i < n; i++) {
    y[i] = 0;
    for (long j = 0; j < n; j++)
      y[i] += a[i * n + j] * x[j];
  }
}

KERNEL void gram(int n, double g[restrict n][n], double a[restrict n][n]) {
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++)
      for (long j = 0; j <= i; j++)
        g[i][j] += a[k][i] * a[k][j];
}

KERNEL void two_passes(float *restrict a, float *restrict b, const float *restrict c, int n) {
  for (long i = 0; i < n; i++) {
    a[i] = c[i] * 0.5f;
    b[i] = a[i] + c[i];
  }
}

KERNEL void running_sum(int *restrict sum, float *restrict root, const float *restrict a, int n) {
  for (int i = 1; i < n; i++)
    sum[i] = sum[i - 1] ^ i;
  for (int i = 1; i < n; i++)
    root[i] = 1 / (a[i] + 1 / a[i - 1]);
}

KERNEL void smooth_in_place(float *grid, size_t n) {
  for (size_t r = 1; r < n; r++)
    for (size_t c = 0; c < n; c++)
      grid[r * n + c] = 0.5f * (grid[r * n + c] + grid[(r - 1) * n + c]);
}

KERNEL void wavefront(int n, double grid[n][n]) {
  for (long diagonal = 2; diagonal <= 2 * (n - 1); diagonal++)
    for (long r = greatest(1, diagonal - (n - 1)); r < least(n, diagonal); r++)
      grid[r][diagonal - r] = (grid[r - 1][diagonal - r] + grid[r][diagonal - r - 1]) / 2.5;
}

KERNEL void filter(float *restrict out, const float *restrict in, const float *restrict taps, unsigned n, unsigned count) {
  for (size_t t = 0; t < count; t++)
    for (size_t i = 0; i < n; i++)
      out[i] += taps[t] * in[i + t];
}

#include "runs.h"
