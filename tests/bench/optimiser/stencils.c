// Sweeps over grids. Each takes means, so its values stay within those of the boundary.

#include "bench.h"

KERNEL void jacobi(double *grid, double *next, int n, int steps) {
  for (int step = 0; step < steps; step++) {
    for (int r = 1; r < n - 1; r++)
      for (int c = 1; c < n - 1; c++)
        next[r * n + c] = 0.25 * (grid[(r - 1) * n + c] + grid[(r + 1) * n + c] +
                                  grid[r * n + c - 1] + grid[r * n + c + 1]);
    for (int r = 1; r < n - 1; r++)
      for (int c = 1; c < n - 1; c++)
        grid[r * n + c] = next[r * n + c];
  }
}
BENCH(jacobi, 34, 256, 1100) {
  double *grid = doubles(n * n), *next = doubles(n * n);
  TIME(jacobi(grid, next, n, 10));
}

KERNEL void gauss_seidel(int n, int steps, double u[n][n], double source[n][n], double h2) {
  for (int step = 0; step < steps; step++)
    for (int r = 1; r < n - 1; r++)
      for (int c = 1; c < n - 1; c++)
        u[r][c] = (u[r - 1][c] + u[r][c - 1] + u[r][c + 1] + u[r + 1][c] + h2 * source[r][c]) / 4;
}
BENCH(gauss_seidel, 30, 200, 900) {
  void *u = doubles(n * n), *source = doubles(n * n);
  TIME(gauss_seidel(n, 8, u, source, 1.0 / (n * n)));
}

KERNEL void heat_3d(long n, float to[n][n][n], float from[n][n][n], float rate) {
  for (long z = 1; z < n - 1; z++)
    for (long y = 1; y < n - 1; y++)
      for (long x = 1; x < n - 1; x++) {
        float around = from[z - 1][y][x] + from[z + 1][y][x] + from[z][y - 1][x] +
                       from[z][y + 1][x] + from[z][y][x - 1] + from[z][y][x + 1];
        to[z][y][x] = from[z][y][x] + rate * (around - 6 * from[z][y][x]);
      }
}
BENCH(heat_3d, 20, 64, 150) {
  void *to = floats(n * n * n), *from = floats(n * n * n);
  TIME(heat_3d(n, to, from, 0.1F));
}

enum { MOST = 900 };
double field[MOST][MOST], upper[MOST][MOST];

// Implicit diffusion along the rows and then along the columns, by Thomas's algorithm.
KERNEL void alternating_sweeps(int n, double rate) {
  for (int r = 1; r < n - 1; r++) {
    upper[r][0] = 0;
    for (int c = 1; c < n - 1; c++) {
      double pivot = 1 + 2 * rate - rate * upper[r][c - 1];
      upper[r][c] = rate / pivot;
      field[r][c] = (field[r][c] + rate * field[r][c - 1]) / pivot;
    }
    for (int c = n - 2; c > 0; c--)
      field[r][c] += upper[r][c] * field[r][c + 1];
  }
  for (int c = 1; c < n - 1; c++) {
    upper[0][c] = 0;
    for (int r = 1; r < n - 1; r++) {
      double pivot = 1 + 2 * rate - rate * upper[r - 1][c];
      upper[r][c] = rate / pivot;
      field[r][c] = (field[r][c] + rate * field[r - 1][c]) / pivot;
    }
    for (int r = n - 2; r > 0; r--)
      field[r][c] += upper[r][c] * field[r + 1][c];
  }
}
BENCH(alternating_sweeps, 40, 220, 900) {
  watch_doubles((double *)field, n * MOST);
  watch_doubles((double *)upper, n * MOST);
  TIME(alternating_sweeps(n, 0.3));
}
