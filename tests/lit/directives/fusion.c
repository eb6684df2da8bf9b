// The optimiser fuses loops that pass over the same array, where that is legal and pays.
// RUN: clang -w -ffp-contract=off %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O3 -g -ffp-contract=off -Rpass=myAnalysis -fno-caret-diagnostics %s 2> %t.log
// RUN: FileCheck %s --implicit-check-not='xTool fuse' < %t.log
// RUN: clang %t.o -o %t && %t | diff %t.expected -
#include "Inputs/show.h"

KERNEL void chain(double *x, double *y, int n) {
  // CHECK: before a block around the loops from line [[@LINE+2]] to line [[@LINE+6]]:
  // CHECK: #pragma xTool fuse
  for (int i = 0; i < n; i++)
    x[i] *= 0.5;
  for (int i = 0; i < n; i++)
    y[i] += x[i];
  for (int i = 0; i < n; i++)
    x[i] -= y[i];
}

KERNEL void two_passes(int n, double to[n][n], double from[n][n]) {
  // CHECK: before a block around the loops from line [[@LINE+2]] to line [[@LINE+5]]:
  // CHECK: #pragma xTool fuse
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      to[r][c] += from[r][c];
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      from[r][c] *= to[r][c];
}

KERNEL void reads_ahead(double *x, double *y, int n) {
  for (int i = 0; i < n; i++)
    x[i] += y[i];
  for (int i = 0; i < n; i++)
    y[i] += x[i + 1];
}

KERNEL void share_nothing(double *x, double *y, int n) {
  for (int i = 0; i < n; i++)
    x[i] *= 0.5;
  for (int i = 0; i < n; i++)
    y[i] *= 0.5;
}

KERNEL void unequal(double *x, double *y, int n) {
  for (int i = 0; i < n; i++)
    x[i] *= 0.5;
  for (int i = 0; i < n / 2; i++)
    y[i] += x[i];
}

double x[600 * 600], y[600 * 600];

int main(void) {
  FILL(x);
  FILL(y);
  chain(x, y, 7);
  chain(x, y, 599 * 600);
  chain(x, x + 1, 599 * 600);
  two_passes(599, (void *)x, (void *)y);
  reads_ahead(x, y, 599 * 600);
  share_nothing(x, y, 599 * 600);
  SHOW(x);
  SHOW(y);
}
