// Nests that their author has already put in a good order. They must not get slower.

#include "bench.h"

KERNEL void product_by_rows(double *c, const double *a, const double *b, size_t n) {
  for (size_t i = 0; i < n; i++) {
    for (size_t j = 0; j < n; j++)
      c[i * n + j] = 0;
    for (size_t k = 0; k < n; k++) {
      double scale = a[i * n + k];
      for (size_t j = 0; j < n; j++)
        c[i * n + j] += scale * b[k * n + j];
    }
  }
}
BENCH(product_by_rows, 32, 150, 560) {
  double *c = doubles(n * n), *a = doubles(n * n), *b = doubles(n * n);
  TIME(product_by_rows(c, a, b, n));
}

enum { BLOCK = 64 };
static int block_end(int start, int n) { return start + BLOCK < n ? start + BLOCK : n; }

KERNEL void blocked_product(int n, float c[n][n], float a[n][n], float b[n][n]) {
  for (int i0 = 0; i0 < n; i0 += BLOCK)
    for (int k0 = 0; k0 < n; k0 += BLOCK)
      for (int j0 = 0; j0 < n; j0 += BLOCK)
        for (int i = i0; i < block_end(i0, n); i++)
          for (int k = k0; k < block_end(k0, n); k++) {
            float scale = a[i][k];
            for (int j = j0; j < block_end(j0, n); j++)
              c[i][j] += scale * b[k][j];
          }
}
BENCH(blocked_product, 48, 192, 600) {
  void *c = floats(n * n), *a = floats(n * n), *b = floats(n * n);
  TIME(blocked_product(n, c, a, b));
}

KERNEL void blend_images(unsigned char *out, const unsigned char *over, const unsigned char *under,
                         int width, int height, int stride, unsigned char alpha) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      out[y * stride + x] =
          (over[y * stride + x] * alpha + under[y * stride + x] * (255 - alpha)) >> 8;
}
BENCH(blend_images, 50, 400, 2000) {
  int stride = n + 16;
  unsigned char *out = bytes(n * stride), *over = bytes(n * stride), *under = bytes(n * stride);
  TIME(blend_images(out, over, under, n, n, stride, 77));
}

KERNEL void column_sums(long rows, long columns, double *sum, double table[rows][columns]) {
  for (long c = 0; c < columns; c++)
    sum[c] = 0;
  for (long r = 0; r < rows; r++)
    for (long c = 0; c < columns; c++)
      sum[c] += table[r][c];
}
BENCH(column_sums, 24, 256, 1500) {
  void *sum = doubles(n), *table = doubles(n * n);
  TIME(column_sums(n, n, sum, table));
}

KERNEL void sharpen(float *out, const float *in, int width, int height) {
  for (int y = 1; y < height - 1; y++) {
    const float *above = in + (y - 1) * width, *row = above + width, *below = row + width;
    float *result = out + y * width;
    for (int x = 1; x < width - 1; x++)
      result[x] = 5 * row[x] - row[x - 1] - row[x + 1] - above[x] - below[x];
  }
}
BENCH(sharpen, 42, 300, 1600) {
  float *out = floats(n * n), *in = floats(n * n);
  TIME(sharpen(out, in, n, n));
}

KERNEL void integer_matrix_vector(int *y, const short *a, const short *x, size_t n) {
  for (size_t i = 0; i < n; i++) {
    int sum = 0;
    for (size_t j = 0; j < n; j++)
      sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}
BENCH(integer_matrix_vector, 48, 320, 2048) {
  int *y = ints(n);
  short *a = shorts(n * n), *x = shorts(n);
  TIME(integer_matrix_vector(y, a, x, n));
}
