// The optimiser: where it runs, what it says, and that it changes no result.
// RUN: clang -w -ffp-contract=off %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O3 -g -ffp-contract=off -Rpass=myAnalysis -Rpass-missed=myAnalysis -fno-caret-diagnostics %s 2> %t.log
// RUN: FileCheck %s --implicit-check-not='optimised this' < %t.log
// RUN: clang %t.o -o %t && %t | diff %t.expected -
// RUN: llvm-nm %t.o | grep 'product.nest'

// Off, the code is that of plain clang.
// RUN: %clang -O3 -DUNMARKED -mllvm -myanalysis-optimize=off %s && clang -O3 -DUNMARKED -c %s -o %t.plain.o
// RUN: cmp %t.o %t.plain.o
// RUN: %clang -O2 -Rpass=myAnalysis %s 2>&1 | count 0
// RUN: %clang -O3 -fsanitize=address -Rpass=myAnalysis %s 2>&1 | count 0
// RUN: %clang -O2 -mllvm -myanalysis-optimize=on -Rpass=myAnalysis %s 2>&1 | grep 'optimised this' | count 3
// RUN: %clang -O3 -mllvm -myanalysis-optimize-limit=1 -Rpass=myAnalysis %s 2>&1 | grep 'optimised this' | count 1

// The compile does the work of LTO, and the link does not do it again.
// RUN: %clang -O3 -flto=thin -Rpass=myAnalysis %s 2>&1 | grep 'optimised this' | count 3
// RUN: %opt-typed -passes='thinlto<O3>' -pass-remarks=myAnalysis -disable-output %t.o 2>&1 | count 0

// Verdicts are still about the source.
// RUN: %clang -O3 -g %listen -mllvm -myanalysis-filter=columns %s 2>&1 | FileCheck %s --check-prefix=VERDICT --implicit-check-not=remark
#include "Inputs/show.h"

KERNEL void product(double *c, const double *a, const double *b, int n) {
  // CHECK: optimiser.c:[[@LINE+2]]:3: remark: optimised this nest, behind a run-time check that 'a' and 'c' do not overlap
  // CHECK: #pragma xTool vectorize
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

KERNEL void columns(int n, double grid[n][n]) {
  // CHECK: optimiser.c:[[@LINE+2]]:3: remark: optimised this nest
  // VERDICT: optimiser.c:[[@LINE+1]]:3: remark: parallel
  for (int c = 0; c < n; c++)
    // VERDICT: optimiser.c:[[@LINE+1]]:5: remark: carried: {{.*}} distance 30
    for (int r = 30; r < n; r++)
      grid[r][c] += grid[r - 30][c];
}

KERNEL void steps(int n, double state[][100], double weight[][100]) {
  for (int t = 1; t < 4; t++)
    // CHECK: optimiser.c:[[@LINE+1]]:5: remark: optimised this nest, {{.*}} each row of 'state' fits
    for (int to = 0; to < n; to++) {
      double sum = 0;
      for (int from = 0; from < n; from++)
        sum += state[t - 1][from] * weight[from][to];
      state[t][to] = sum;
    }
}

KERNEL void rows(int n, double to[n][n], double from[n][n]) {
  // CHECK: optimiser.c:[[@LINE+1]]:3: remark: not optimised: no change would pay
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      to[r][c] += from[r][c];
}

KERNEL double in_order(int n, double grid[n][n], double weight[n][n]) {
  double sum = 0;
  // CHECK: optimiser.c:[[@LINE+1]]:3: remark: not optimised: a faster order would change the result: 'sum'
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      sum += grid[r][c] * weight[r][c];
  return sum;
}

KERNEL void scattered(int n, double grid[n][n], const unsigned char *where) {
  // CHECK: optimiser.c:[[@LINE+1]]:3: remark: not optimised: could not prove it safe
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n && where[r]; r++)
      grid[r][c] += 1;
}

KERNEL void few_columns(int n, double grid[n][n], const int *is_wanted) {
  // CHECK: optimiser.c:[[@LINE+1]]:3: remark: not optimised: no change is sure to pay: one test may skip all of a loop
  for (int c = 0; c < n; c++)
    if (is_wanted[c])
      for (int r = 0; r < n; r++)
        grid[r][c] += 1;
  // CHECK: optimiser.c:[[@LINE+1]]:3: remark: not optimised: no change is sure to pay
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      if (c % 64 == 0)
        grid[r][c] += 1;
}

#define CLEAR                                                                  \
  for (int c = 0; c < n; c++)                                                  \
    for (int r = 0; r < n; r++)                                                \
  grid[r][c] *= 2

#ifndef UNMARKED
KERNEL void marked(int n, double grid[n][n]) {
#pragma xTool keep
  CLEAR;
#pragma nounroll
  CLEAR;
}
#endif

__attribute__((cold)) void seldom(int n, double grid[n][n]) { CLEAR; }
__attribute__((minsize)) void small(int n, double grid[n][n]) { CLEAR; }

double x[600 * 600], y[600 * 600], z[90 * 90];

int main(void) {
  FILL(x);
  FILL(y);
  FILL(z);
  product(x, y, z, 5);
  product(x, y, z, 83);
  product(z, z, y, 40);
  columns(599, (void *)y);
  steps(97, (void *)x, (void *)y);
  steps(130, (void *)x, (void *)y);
  SHOW(x);
  SHOW(y);
  SHOW(z);
}
