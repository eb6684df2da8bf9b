// Nests as people write them are transformed, and compute what they did.
// RUN: clang -w -ffp-contract=off %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O1 %s && %t | diff %t.expected -
// RUN: %transform -O3 -g %s && %t | diff %t.expected -
// RUN: %transform -O2 -fsanitize=address %s -c
// expected-remark@* 0+ {{applied}}
#include "Inputs/show.h"
#include <stddef.h>

KERNEL void product(double *c, const double *a, const double *b, int n) {
#pragma xTool tile sizes(2, 8, 8)
#pragma xTool unroll_and_jam factor(3)
  for (int i = 0; i < n; i++)
#pragma xTool interchange
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

KERNEL void unsigned_product(double *c, const double *a, const double *b, unsigned n) {
#pragma xTool interchange permutation(1, 3, 2)
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < n; j++)
      for (unsigned k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void triangle(size_t n, double c[n][n], double a[n][n]) {
#pragma xTool tile sizes(4, 4)
  for (size_t i = 0; i < n; i++)
    for (size_t j = i; j < n; j++)
      c[i][j] += a[j][i];
}

KERNEL void strided(double *to, const double *from, int rows, int columns, int stride) {
#pragma xTool interchange
  for (int c = 0; c < columns; c++)
    for (int r = 1; r <= rows; r++)
      to[r * stride + c] = to[(r - 1) * stride + c] + from[c];
}

KERNEL void wave(double *grid, int n) {
#pragma xTool tile sizes(4, 4)
#pragma xTool skew factor(1)
  for (int r = 1; r < n; r++)
    for (int c = 0; c < n - 1; c++)
      grid[r * n + c] += grid[(r - 1) * n + c + 1];
}

KERNEL void reordered(double *restrict a, double *restrict b, int n) {
#pragma xTool distribute
  for (int i = 1; i < n; i++) {
    a[i] = b[i - 1] * 2;
    b[i] = i;
  }
}

KERNEL void fused(double *a, double *b, int n, int m) {
#pragma xTool fuse
  {
    for (int i = 0; i < n; i++)
      a[i] += 1;
    for (int i = 0; i < m; i++)
      b[i] = a[i] * 3;
  }
}

KERNEL void fused_then_reversed(double *a, double *b, int n) {
#pragma xTool reverse
#pragma xTool fuse
  {
    for (int i = 0; i < n; i++)
      a[i] += 1;
    for (int i = 0; i < n; i++)
      b[i] = a[i] * 3;
  }
}

KERNEL unsigned counted(const double *a, int n) {
  unsigned total = 0;
#pragma xTool interchange
  for (int c = 0; c < n; c++)
    for (int r = n - 1; r >= 0; r -= 2) {
      if (a[r * n + c] < 5)
        continue;
      total += r ^ c;
    }
  return total;
}

KERNEL void guarded(double *a, const double *b, int n, int divisor) {
#pragma xTool unroll_and_jam factor(4)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double swapped = a[i * n + j];
      if (b)
        swapped += b[j];
      switch (j & 3) {
      case 0:
      case 2:
        swapped = -swapped;
        break;
      case 1:
        if (divisor)
          swapped += i / divisor;
      }
      a[i * n + j] = swapped;
    }
}

struct image {
  int width, height;
  int *pixels;
};

// The stores could change the width, but for the check.
KERNEL void through_struct(struct image *image) {
#pragma xTool interchange
  for (int x = 0; x < image->width; x++)
    for (int y = 0; y < image->height; y++)
      image->pixels[y * image->width + x] += x - y;
}

KERNEL void walk(double *to, const double *from, const double *end) {
#pragma xTool parallel
  while (from != end)
    *to++ = *from++ * 2;
}

KERNEL void in_time(double *a, int n, int steps) {
  for (int t = 0; t < steps; t++) {
#pragma xTool interchange
    for (int i = t; i < n; i++)
      for (int j = 0; j < n; j++)
        a[j * n + i] += t;
    a[0] = a[1];
  }
}

KERNEL void unbraced(double *a, int n, int which) {
  if (which)
#pragma xTool reverse
    for (int i = 0; i < n; i++)
      a[i] += i;
  else
    _Pragma("xTool reverse") do a[--n] -= 1;
  while (n > 0);
}

KERNEL void means(double *mean, const double *data, long rows, long columns) {
#pragma xTool interchange
  for (long c = 0; c < columns; c++) {
    mean[c] = 0;
    for (long r = 0; r < rows; r++)
      mean[c] += data[r * columns + c];
    mean[c] /= rows;
  }
}

KERNEL int extremes(const int *cells, int n) {
  int least = 99, greatest = -99;
#pragma xTool interchange
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++) {
      least = cells[r * n + c] < least ? cells[r * n + c] : least;
      if (cells[r * n + c] > greatest)
        greatest = cells[r * n + c];
    }
  return greatest * 100 + least;
}

// The hint lets LLVM reorder the sums of its own loop only.
KERNEL float hinted(double *restrict a, const double *restrict b, int n) {
  float sum = 1e7;
#pragma xTool fuse
  {
#pragma clang loop vectorize(enable)
    for (int i = 0; i < n; i++)
      a[i] = b[i] * 2;
    for (int i = 0; i < n; i++)
      sum += (float)b[i];
  }
  return sum;
}

// The second loop's proof says nothing of the first.
KERNEL void half_parallel(double *to, const double *from, double *restrict other, int n) {
#pragma xTool fuse
  {
    for (int i = 0; i < n; i++)
      to[i] = from[i] + 1;
#pragma xTool parallel
    for (int i = 0; i < n; i++)
      other[i] += 1;
  }
}

// The copies of the sum would overflow the stack, were they held during the call.
KERNEL int recursive(double *sums, const double *table, int rows, int depth) {
#pragma xTool interchange
  for (int c = 0; c < 1400; c++) {
    double sum = 0;
    for (int r = 0; r < rows; r++)
      sum += table[r + c];
    sums[c] = sum;
  }
  return depth ? recursive(sums, table, rows, depth - 1) * 3 % 7 + (int)sums[depth % 9] : 0;
}

double x[1500], y[1500];
int pixels[1500];

int main(void) {
  static const int sizes[] = {-3, 0, 1, 2, 7, 19};
  for (int index = 0; index < 12; index++) {
    int n = sizes[index / 2], size = n < 0 ? 0 : n;
    double *other = index % 2 ? x + 3 : y;
#define TRY(call) FILL(x); FILL(y); call; SHOW(x); SHOW(y)
    TRY(product(x, other, y, n));
    TRY(unsigned_product(x, other, y, size));
    TRY(if (size) triangle(size, (void *)x, (void *)other));
    TRY(strided(x, other, n, n, 21));
    TRY(strided(x, other, n, n, 3));
    TRY(wave(x, n));
    TRY(reordered(x, y, n));
    TRY(fused(x, other, n, 5));
    TRY(fused_then_reversed(x, other, n));
    TRY(y[0] = counted(x, n));
    TRY(guarded(x, index % 3 ? other : 0, n, index % 4));
    TRY(walk(other, x, x + size));
    TRY(in_time(x, n, 3));
    TRY(unbraced(x + 9, n, index % 2));
    TRY(means(x, other, size + 1, n));
    struct image image = {n, 5, pixels};
    through_struct(&image);
    SHOW(pixels);
    TRY(y[0] = extremes(pixels, n));
  }
  TRY(x[0] = hinted(x, y, 1500));
  TRY(half_parallel(x + 1, x, y, 1400));
  TRY(x[0] = recursive(x, y, 2, 2000));
  // Its first pixel is its own width.
  struct image self = {1, 1, 0};
  self.pixels = &self.width;
  through_struct(&self);
  printf("%d\n", self.width);
}
