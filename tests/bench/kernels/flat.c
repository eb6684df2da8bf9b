// Kernels on flattened arrays, indexed with int, long and size_t.

#include <math.h>
#include <stddef.h>

static int min(int a, int b) { return a < b ? a : b; }

// C += A B, in tiles
void tiled_product(int n, float *restrict C, const float *restrict A,
                   const float *restrict B) {
  for (int ii = 0; ii < n; ii += 32)
    for (int kk = 0; kk < n; kk += 32)
      for (int i = ii; i < min(ii + 32, n); i++)
        for (int k = kk; k < min(kk + 32, n); k++)
          for (int j = 0; j < n; j++)
            C[i * n + j] += A[i * n + k] * B[k * n + j];
}

// y += S x, for a symmetric S of which only the lower triangle is stored
void symmetric_product(size_t n, size_t stride, const double *S,
                       const double *x, double *y) {
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < i; j++) {
      y[i] += S[i * stride + j] * x[j];
      y[j] += S[i * stride + j] * x[i];
    }
    y[i] += S[i * stride + i] * x[i];
  }
}

// Inverts A in place (Gauss and Jordan), without pivoting
void invert(long n, double *A) {
  for (long k = 0; k < n; k++) {
    double pivot = A[k * n + k];
    A[k * n + k] = 1;
    for (long j = 0; j < n; j++)
      A[k * n + j] /= pivot;
    for (long i = 0; i < n; i++) {
      if (i == k)
        continue;
      double factor = A[i * n + k];
      A[i * n + k] = 0;
      for (long j = 0; j < n; j++)
        A[i * n + j] -= factor * A[k * n + j];
    }
  }
}

// Solves A x = b by conjugate gradients, from x = 0 and p = r = b
void conjugate_gradients(int steps, int n, const double *A, double *x,
                         double *r, double *p, double *q, double rr) {
  for (int t = 0; t < steps; t++) {
    double pq = 0, next = 0;
    for (int i = 0; i < n; i++) {
      q[i] = 0;
      for (int j = 0; j < n; j++)
        q[i] += A[i * n + j] * p[j];
      pq += p[i] * q[i];
    }
    for (int i = 0; i < n; i++) {
      x[i] += rr / pq * p[i];
      r[i] -= rr / pq * q[i];
      next += r[i] * r[i];
    }
    for (int i = 0; i < n; i++)
      p[i] = r[i] + next / rr * p[i];
    rr = next;
  }
}

// The wave equation in three dimensions, by leapfrog steps
void wave(long steps, long n, float c, float *restrict u, float *restrict v) {
  for (long t = 0; t < steps; t++) {
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        for (long k = 1; k < n - 1; k++) {
          long at = (i * n + j) * n + k;
          v[at] += c * (u[at - n * n] + u[at + n * n] + u[at - n] + u[at + n] +
                        u[at - 1] + u[at + 1] - 6 * u[at]);
        }
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        for (long k = 1; k < n - 1; k++)
          u[(i * n + j) * n + k] += v[(i * n + j) * n + k];
  }
}

// Each element becomes the sum of those above it and to its left
void summed_area(size_t rows, size_t cols, unsigned *S) {
  for (size_t i = 1; i < rows; i++)
    for (size_t j = 1; j < cols; j++)
      S[i * cols + j] += S[(i - 1) * cols + j] + S[i * cols + j - 1] -
                         S[(i - 1) * cols + j - 1];
}

// Each row becomes its exponentials divided by their sum
void softmax(size_t rows, size_t cols, float *restrict out,
             const float *restrict in) {
  for (size_t i = 0; i < rows; i++) {
    float sum = 0;
    for (size_t j = 0; j < cols; j++)
      sum += out[i * cols + j] = expf(in[i * cols + j]);
    for (size_t j = 0; j < cols; j++)
      out[i * cols + j] /= sum;
  }
}

// The best value of the first i items that weigh less than each limit
void knapsack(int items, int limit, const int *weight, const int *value,
              int *best) {
  for (int i = 1; i <= items; i++)
    for (int w = 0; w < limit; w++) {
      best[i * limit + w] = best[(i - 1) * limit + w];
      if (weight[i] <= w) {
        int with = best[(i - 1) * limit + w - weight[i]] + value[i];
        if (with > best[i * limit + w])
          best[i * limit + w] = with;
      }
    }
}
