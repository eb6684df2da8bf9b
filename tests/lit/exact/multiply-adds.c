// Under each way of contracting, with and without FMA, the bits are those of plain clang.
// RUN: clang -w -O3 %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 -ffp-contract=on -Xclang -verify=on %s && %t | diff %t.expected -
// RUN: clang -w -O3 -mfma %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 -mfma -ffp-contract=on -Xclang -verify=on %s && %t | diff %t.expected -
// RUN: clang -w -O3 -mfma -ffp-contract=fast %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 -mfma -ffp-contract=fast -Xclang -verify=fast %s && %t | diff %t.expected -

// On AArch64 the vectoriser parts the products of a sum from their additions.
// RUN: %clang -O3 --target=aarch64-linux-gnu -DBARE %s 2>&1 | FileCheck %s --check-prefix=ARM
// RUN: %clang -O3 -freciprocal-math -DBARE %s 2>&1 | FileCheck %s --check-prefix=LIBERTY
#ifdef BARE
#define KERNEL
#else
#include "../directives/Inputs/show.h"
#endif

KERNEL void product(int n, double *restrict c, const double *restrict a, const double *restrict b) {
  for (int i = 0; i < n; i++)
    // ARM: multiply-adds.c:[[@LINE+2]]:{{.*}} rounded once or twice
    // LIBERTY: multiply-adds.c:[[@LINE+1]]:{{.*}} has a flag
#pragma xTool interchange // expected-remark {{applied}}
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] -= a[i * n + k] * b[k * n + j];
}

// Under 'fast', LICM takes this product away from its sum. The new order must not bring them together.
KERNEL void hoisted(int n, double *restrict c, const double *restrict a, const double *restrict b) {
#pragma xTool interchange // expected-remark {{applied}}
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      c[i * n + j] += a[j] * b[j];
}

// And here the new order would part them.
KERNEL void fused(int n, double *restrict c, const double *restrict a, const double *restrict b) {
#pragma xTool interchange // expected-remark {{applied}}
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      c[i * n + j] = a[j] * b[j] - c[i * n + j];
}

KERNEL void two_products(int n, double *restrict c, const double *restrict a, const double *restrict b) {
#pragma xTool interchange // on-remark {{applied}} fast-warning {{rounded once or twice}}
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      c[i * n + j] = a[i] * c[i * n + j] + b[i] * a[i * n + j];
}

// Unrolled, the inner loop's weights are folded.
KERNEL void constants(int n, double *restrict c, const double *restrict b) {
#pragma xTool interchange // expected-warning {{rounded once or twice}}
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 12; k++)
      c[i] += (0.3 * k + 0.1) * b[k * n + i];
}

// The step may be a constant once the caller is known.
void asks(int n, double *restrict c, double (*step)(void)) {
  double width = step();
#pragma xTool interchange // expected-warning {{rounded once or twice}}
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 12; k++)
      c[k * n + i] = width * k + 0.3;
}

// Fused, the second loop would read a constant.
void read_back(int n, double *restrict c, double *restrict weights) {
#pragma xTool fuse // expected-warning {{rounded once or twice}}
  {
    for (int i = 0; i < n; i++)
      weights[i] = 0.1;
    for (int i = 0; i < n; i++)
      c[i] = weights[i] * 0.3 + 0.7;
  }
}

// What is computed from an array and stored back in it is still data.
void in_place(int n, double c[restrict n][n]) {
  for (int j = 1; j < n; j++)
#pragma xTool reverse // on-remark {{applied}} fast-warning 0-1 {{rounded once}} fast-remark 0-1 {{applied}}
    for (int i = 1; i < n; i++)
      c[j][i] -= c[j][0] * c[0][i];
}

void zeros(int n, double *restrict c) {
#pragma xTool interchange // expected-warning {{may round another way if LLVM folds it}}
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 12; k++)
      c[k * n + i] = __builtin_fmin(-(double)k, 0.0);
}

// But these products are exact, so it does not matter.
KERNEL void exact(int n, double *restrict c) {
#pragma xTool interchange // on-remark {{applied}} fast-warning {{rounded once or twice}}
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 12; k++)
      c[k * n + i] = 2.75 * k + 0.1;
}

#ifndef BARE
enum { SIDE = 70 };
double x[SIDE * SIDE], y[SIDE * SIDE], z[SIDE * SIDE];
volatile int size = SIDE;

int main(void) {
  for (unsigned at = 0; at < COUNT(x); at++)
    x[at] = 1.0 / (at % 89 + 3), y[at] = (at % 97 + 1) / 7.0;
  product(size, z, x, y);
  SHOW(z);
  hoisted(size, z, x, y);
  SHOW(z);
  fused(size, z, x, y);
  SHOW(z);
  two_products(size, z, x, y);
  SHOW(z);
  constants(size, z, y);
  SHOW(z);
  exact(size, z);
  SHOW(z);
}
#endif
