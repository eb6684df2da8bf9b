// Loops that LLVM's vectoriser would get wrong, were it to see all of them.
// RUN: clang -w -O0 %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 %s && %t | diff %t.expected -
// RUN: %transform -O3 -mavx2 %s && %t | diff %t.expected -
// RUN: %transform -O3 -mavx2 -flto=thin -fuse-ld=lld %s && %t | diff %t.expected -
#include "../directives/Inputs/show.h"

// No iteration depends on another, but a strided load may follow a store to its place.
KERNEL void load_after_store(float *restrict pairs, float *restrict sums, long n, long side) {
#pragma xTool parallel // expected-remark {{applied}}
  for (long i = 0; i < n; i++) {
    float left = pairs[2 * i];
    pairs[2 * i + (side & 1)] = left + 5;
    sums[i] = left * pairs[2 * i + 1];
  }
}

KERNEL void store_after_store(int *restrict pairs, const int *restrict from, long n, long side) {
#pragma xTool parallel // expected-remark {{applied}}
  for (long i = 0; i < n; i++) {
    pairs[2 * i] = from[i];
    pairs[2 * i + (side & 1)] = 7;
    pairs[2 * i + 1] = from[i] + 1;
  }
}

KERNEL void masked(int n, int *restrict to, const int *restrict tables, const unsigned *restrict pick) {
#pragma xTool interchange // expected-remark {{applied}}
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      to[r * n + c] += tables[pick[r] * 8 + (c & 7)];
}

// Its modulus is a constant only once it is inlined.
void cyclic(int n, int *restrict to, const int *restrict tables, const unsigned *restrict pick,
            unsigned period) {
#pragma xTool interchange // expected-remark {{applied}}
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      to[r * n + c] += tables[pick[r] * period + c % period];
}

KERNEL void period_of_four(int n, int *restrict to, const int *restrict tables, const unsigned *restrict pick) {
  cyclic(n, to, tables, pick, 4);
}

float pairs[2000], sums[1000];
int grid[90 * 90], tables[2000];
unsigned pick[90];
volatile int size = 90, one = 1;

int main(void) {
  FILL(pairs);
  FILL(tables);
  FILL(pick);
  load_after_store(pairs, sums, 1000, one);
  SHOW(sums);
  for (int side = 0; side <= one; side++) {
    store_after_store(grid, tables, 2000, side);
    SHOW(grid);
  }
  masked(size, grid, tables, pick);
  SHOW(grid);
  period_of_four(size, grid, tables, pick);
  SHOW(grid);
}
