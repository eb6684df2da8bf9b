// Kernels that are held out: do not tune the optimiser on them.

#include "bench.h"

#include <math.h>

// The scores of causal attention: each head's queries against the keys so far.
KERNEL void attention_scores(float *scores, const float *queries,
                             const float *keys, int tokens, int heads,
                             int head_size) {
  int width = heads * head_size;
  float scale = 1 / sqrtf(head_size);
  for (int h = 0; h < heads; h++)
    for (int t = 0; t < tokens; t++) {
      const float *query = queries + t * width + h * head_size;
      for (int s = 0; s <= t; s++) {
        const float *key = keys + s * width + h * head_size;
        float score = 0;
        for (int i = 0; i < head_size; i++)
          score += query[i] * key[i];
        scores[(h * tokens + t) * tokens + s] = score * scale;
      }
    }
}
BENCH(attention_scores, 16, 128, 600) {
  int heads = 6, head_size = 48;
  float *scores = floats(heads * n * n);
  float *queries = floats(n * heads * head_size),
        *keys = floats(n * heads * head_size);
  TIME(attention_scores(scores, queries, keys, n, heads, head_size));
}

// X'WX and X'Wy, for weighted least squares.
KERNEL void normal_equations(int rows, int terms, double xtx[terms][terms],
                             double *xty, double x[rows][terms],
                             const double *y, const double *weight) {
  for (int p = 0; p < terms; p++) {
    for (int q = p; q < terms; q++) {
      xtx[p][q] = 0;
      for (int r = 0; r < rows; r++)
        xtx[p][q] += weight[r] * x[r][p] * x[r][q];
    }
    xty[p] = 0;
    for (int r = 0; r < rows; r++)
      xty[p] += weight[r] * x[r][p] * y[r];
  }
}
BENCH(normal_equations, 8, 40, 150) {
  int rows = 25 * n;
  void *xtx = doubles(n * n), *xty = doubles(n), *x = doubles(rows * n);
  double *y = doubles(rows), *weight = doubles(rows);
  TIME(normal_equations(rows, n, xtx, xty, x, y, weight));
}

// A kernel density estimate on a grid, with Epanechnikov's kernel.
KERNEL void kernel_density(double *density, const double *grid,
                           const double *samples, size_t points, size_t count,
                           double bandwidth) {
  for (size_t p = 0; p < points; p++) {
    double total = 0;
    for (size_t s = 0; s < count; s++) {
      double u = (grid[p] - samples[s]) / bandwidth;
      if (fabs(u) < 1)
        total += 0.75 * (1 - u * u);
    }
    density[p] = total / (count * bandwidth);
  }
}
BENCH(kernel_density, 50, 1000, 20000) {
  int points = 200;
  double *density = doubles(points), *grid = doubles(points),
         *samples = doubles(n);
  TIME(kernel_density(density, grid, samples, points, n, 0.15));
}

// The force on each particle from all others, under a softened Lennard-Jones
// potential.
KERNEL void particle_forces(int count, double force[count][3],
                            double position[count][3], double softening) {
  for (int i = 0; i < count; i++) {
    double fx = 0, fy = 0, fz = 0;
    for (int j = 0; j < count; j++) {
      double dx = position[i][0] - position[j][0];
      double dy = position[i][1] - position[j][1];
      double dz = position[i][2] - position[j][2];
      double r2 = 1 / (dx * dx + dy * dy + dz * dz + softening);
      double r6 = r2 * r2 * r2, strength = 24 * r2 * r6 * (2 * r6 - 1);
      fx += strength * dx;
      fy += strength * dy;
      fz += strength * dz;
    }
    force[i][0] = fx;
    force[i][1] = fy;
    force[i][2] = fz;
  }
}
BENCH(particle_forces, 27, 256, 2500) {
  void *force = doubles(3 * n), *position = doubles(3 * n);
  TIME(particle_forces(n, force, position, 0.01));
}

// Maxwell's equations on Yee's grid, in two dimensions.
KERNEL void electromagnetic_steps(float *ez, float *hx, float *hy,
                                  const float *permittivity, int nx, int ny,
                                  int steps, float courant) {
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < nx - 1; i++)
      for (int j = 0; j < ny - 1; j++) {
        hx[i * ny + j] -= courant * (ez[i * ny + j + 1] - ez[i * ny + j]);
        hy[i * ny + j] += courant * (ez[(i + 1) * ny + j] - ez[i * ny + j]);
      }
    for (int i = 1; i < nx - 1; i++)
      for (int j = 1; j < ny - 1; j++) {
        float curl = hy[i * ny + j] - hy[(i - 1) * ny + j] - hx[i * ny + j] +
                     hx[i * ny + j - 1];
        ez[i * ny + j] += courant / permittivity[i * ny + j] * curl;
      }
  }
}
BENCH(electromagnetic_steps, 40, 300, 1200) {
  float *ez = floats(n * n), *hx = floats(n * n), *hy = floats(n * n);
  float *permittivity = floats(n * n);
  TIME(electromagnetic_steps(ez, hx, hy, permittivity, n, n, 10, 0.2F));
}
