// Only the back end knows whether these are fused, so new code asks at run time.
// A link inlines a function without FMA into one that has it.
// RUN: clang -O3 -flto -DCALLER -c %s -o %t.caller.o
// RUN: clang -w -O3 -flto -fuse-ld=lld %s %t.caller.o -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 -ffp-contract=on -flto -fuse-ld=lld %s %t.caller.o && %t | diff %t.expected -

// Under 'fast' it fuses even what has no flags.
// RUN: clang -w -O3 -mfma -ffp-contract=fast -DUNFLAGGED %s %t.caller.o -fuse-ld=lld -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 -mfma -ffp-contract=fast -DUNFLAGGED %s %t.caller.o -fuse-ld=lld && %t | diff %t.expected -

// AArch64 has no FMA for long double.
// RUN: %clang -O3 --target=aarch64-linux-gnu -DREAL='long double' %s && llvm-nm -u %t.o | not grep fmal
#ifndef REAL
#define REAL double
#endif

void add_squares(int n, REAL *restrict to, const REAL *restrict from);

#ifndef CALLER
void add_squares(int n, REAL *restrict to, const REAL *restrict from) {
#ifdef UNFLAGGED
#pragma clang fp contract(off)
#endif
#pragma xTool interchange // expected-remark {{applied}}
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      to[c * n + r] += from[c] * from[c];
}
#else
#include "../directives/Inputs/show.h"

double grid[50 * 50], row[50];

__attribute__((target("fma"))) KERNEL void with_fma(int n) { add_squares(n, grid, row); }

int main(void) {
  FILL(grid);
  for (int at = 0; at < 50; at++)
    row[at] = 10.0 / (at + 3);
  volatile int size = 50;
  with_fma(size);
  SHOW(grid);
}
#endif
