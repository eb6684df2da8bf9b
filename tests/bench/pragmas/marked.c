// Naive kernels with pragmas. by-hand.c has the same transformations written out.

#include "bench.h"

KERNEL void product(double *c, const double *a, const double *b, int n) {
#pragma xTool unroll_and_jam factor(4)
  for (int i = 0; i < n; i++)
#pragma xTool unroll_and_jam factor(4)
#pragma xTool interchange
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

KERNEL void transpose(float *to, const float *from, int n) {
#pragma xTool tile sizes(16, 16)
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      to[r * n + c] = from[c * n + r];
}

KERNEL void column_means(double *mean, const double *data, int n) {
#pragma xTool interchange
  for (int c = 0; c < n; c++) {
    mean[c] = 0;
    for (int r = 0; r < n; r++)
      mean[c] += data[r * n + c];
    mean[c] /= n;
  }
}

KERNEL void rows_times_vector(float *y, const float *a, const float *x, int n) {
#pragma xTool unroll_and_jam factor(4)
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++)
      sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

KERNEL void gram(int n, double g[n][n], double a[n][n]) {
#pragma xTool interchange permutation(1, 3, 2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        g[i][j] += a[k][i] * a[k][j];
}

KERNEL void two_passes(float *a, float *b, const float *c, int n) {
#pragma xTool fuse
  {
    for (int i = 0; i < n; i++)
      a[i] = c[i] * 0.5f;
    for (int i = 0; i < n; i++)
      b[i] = a[i] + c[i];
  }
}

KERNEL void running_sum(int *sum, float *root, const float *a, int n) {
#pragma xTool distribute
  for (int i = 1; i < n; i++) {
    sum[i] = sum[i - 1] ^ i;
    root[i] = 1 / (a[i] + 1 / a[i - 1]);
  }
}

KERNEL void smooth_in_place(float *grid, size_t n) {
#pragma xTool interchange
  for (size_t c = 0; c < n; c++)
    for (size_t r = 1; r < n; r++)
      grid[r * n + c] = 0.5f * (grid[r * n + c] + grid[(r - 1) * n + c]);
}

KERNEL void wavefront(int n, double grid[n][n]) {
#pragma xTool interchange
#pragma xTool skew factor(1)
  for (int r = 1; r < n; r++)
    for (int c = 1; c < n; c++)
      grid[r][c] = (grid[r - 1][c] + grid[r][c - 1]) / 2.5;
}

KERNEL void filter(float *out, const float *in, const float *taps, unsigned n, unsigned count) {
#pragma xTool interchange
  for (unsigned i = 0; i < n; i++)
    for (unsigned t = 0; t < count; t++)
      out[i] += taps[t] * in[i + t];
}

#include "runs.h"
