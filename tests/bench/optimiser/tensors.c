// Tensor contractions.

#include "bench.h"

// out(a, j, c) = sum over b of matrix(j, b) tensor(a, b, c)
KERNEL void mode_product(size_t n, double out[n][n][n], double tensor[n][n][n],
                         double matrix[n][n]) {
  for (size_t a = 0; a < n; a++)
    for (size_t j = 0; j < n; j++)
      for (size_t c = 0; c < n; c++) {
        double sum = 0;
        for (size_t b = 0; b < n; b++)
          sum += matrix[j][b] * tensor[a][b][c];
        out[a][j][c] = sum;
      }
}
BENCH(mode_product, 20, 48, 100) {
  void *out = doubles(n * n * n), *tensor = doubles(n * n * n), *matrix = doubles(n * n);
  TIME(mode_product(n, out, tensor, matrix));
}

// out(i, j) += sum over k and l of left(i, k, l) right(l, k, j)
KERNEL void double_contraction(float *out, const float *left, const float *right, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        for (int l = 0; l < n; l++)
          out[i * n + j] += left[(i * n + k) * n + l] * right[(l * n + k) * n + j];
}
BENCH(double_contraction, 20, 40, 84) {
  float *out = floats(n * n), *left = floats(n * n * n), *right = floats(n * n * n);
  TIME(double_contraction(out, left, right, n));
}
