// The vectoriser gets the proof, and is not forced.
// RUN: %clang -O2 -Rpass=loop-vectorize %s 2>&1 | FileCheck %s
// RUN: clang -O2 -w -Rpass=loop-vectorize -c -o %t.o %s 2>&1 | count 0
// RUN: %clang -O2 -S -emit-llvm -o - -fno-vectorize %s | FileCheck %s --check-prefix=IR --implicit-check-not='vectorize.enable", i1 true'
// IR: !llvm.access.group
// IR: llvm.loop.parallel_accesses

float cells[4096];

void fold(void) {
#pragma xTool parallel
  // CHECK: parallel.c:[[@LINE+1]]:3: remark: vectorized loop
  for (long i = 0; i < 1024; i++)
    cells[2 * i] = cells[4 * i + 1] * cells[2 * i] / (cells[1] + 3) / cells[2047 - 2 * i];
}
