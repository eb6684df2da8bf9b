// The loop gets vectors, which LLVM alone cannot prove safe.
// RUN: %clang -O2 -S -emit-llvm -o - %s | FileCheck %s
// RUN: clang -O2 -w -Rpass=loop-vectorize -c -o %t.o %s 2>&1 | count 0

float cells[4096];

// CHECK-LABEL: define {{.*}} @fold.nest(
// CHECK: fdiv <
void fold(void) {
#pragma xTool parallel
  for (long i = 0; i < 1024; i++)
    cells[2 * i] = cells[4 * i + 1] * cells[2 * i] / (cells[1] + 3) / cells[2047 - 2 * i];
}
