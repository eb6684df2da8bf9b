// A plan is one block of lines. Pasted, it gives the same machine code.
// RUN: echo > %t.h
// RUN: %clang -O3 -mavx2 -mfma -DPLAN='"%t.h"' -Rpass=myAnalysis -fno-caret-diagnostics %s 2> %t.log
// RUN: llvm-objdump -d --no-show-raw-insn --disassemble-symbols=product.nest %t.o > %t.automatic
// RUN: grep -o '#pragma[^#[]*' %t.log > %t.h
// RUN: FileCheck %s --check-prefix=PLAN < %t.h
// RUN: %clang -O3 -mavx2 -mfma -DPLAN='"%t.h"' -mllvm -myanalysis-optimize=off -Werror %s
// RUN: llvm-objdump -d --no-show-raw-insn --disassemble-symbols=product.nest %t.o | diff %t.automatic -
// RUN: grep -c 'vfmadd.*ymm' %t.automatic
// PLAN: when trips(
// PLAN: pack
// PLAN: vectorize
// PLAN: unroll_and_jam
// PLAN: tile

// Each stage has a text form.
// RUN: echo > %t.h
// RUN: %clang -O3 -g -mavx2 -mfma -DPLAN='"%t.h"' -mllvm -myanalysis-print=kernel,dependences,candidates,schedule,loops %s 2>&1 | FileCheck %s
// CHECK: *** candidates of the nest at {{.*}}plans.c
// CHECK: *** kernel
// CHECK: fmuladd
// CHECK: *** dependences
// CHECK: check {{[abc]}} is apart from
// CHECK: *** schedule
// CHECK: for 3.1 by
// CHECK: *** loops
// CHECK: version if

void product(int n, int m, int l, double *c, const double *a, const double *b) {
#include PLAN
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < l; k++)
        c[i * m + j] += a[i * l + k] * b[k * m + j];
}
