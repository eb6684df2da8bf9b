// A floating-point sum is reordered if the source allows it. LLVM 14 never does so.
// UNSUPPORTED: llvm-14
// RUN: clang -O1 -mllvm -enable-loopinterchange -Rpass=loop-interchange -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s

float F[48][48];

float sum(float total) {
#pragma clang fp reassociate(on)
  for (long c = 0; c < 40; c++)
    // CHECK: reassociation.c:[[@LINE+1]]:5: remark: Loop interchanged
    for (long r = 0; r < 40; r++)
      total += F[r][c];
  return total;
}
