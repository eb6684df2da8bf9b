// The ways in which a directive gets from the source to the engine.
// RUN: %clang -O1 -Rpass=myAnalysis -Weverything -Wno-unknown-warning-option -Wno-unsafe-buffer-usage \
// RUN:   -Wno-declaration-after-statement -Werror %s 2>&1 | FileCheck %s
// RUN: clang -O2 -fplugin=%plugin -Rpass=myAnalysis -c -o %t.o %s 2>&1 | FileCheck %s
// CHECK: ways-in.c:[[@LINE+36]]:{{.*}}applied 'tile sizes(16,8)'
// CHECK-NOT: applied

// Macros survive -E and -save-temps.
// RUN: %clang -E -o %t.i %s && %clang -O2 -Rpass=myAnalysis %t.i 2>&1 | grep -F 'sizes(16,8)'
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %clang -O2 -save-temps -Rpass=myAnalysis %s 2>&1 | FileCheck %s

// RUN: %clang -O0 -Rpass-missed=myAnalysis %s 2>&1 | FileCheck %s --check-prefix=OFF
// RUN: %clang -O2 -mllvm -myanalysis-directives=off -Rpass-missed=myAnalysis %s 2>&1 | FileCheck %s --check-prefix=OFF
// OFF: remark: cannot apply 'tile sizes(16,8)': directives are off

// Under LTO the compile does the work, and leaves none for the link.
// RUN: %clang -O2 -flto -Rpass=myAnalysis %s 2>&1 | FileCheck %s
// RUN: llvm-dis < %t.o | not grep 'xTool.directive\|xTool.pending\|llvm.annotation.*(i32 0'
// RUN: %clang -O2 -flto=thin -Rpass=myAnalysis %s 2>&1 | FileCheck %s
// RUN: llvm-dis < %t.o | not grep 'xTool.directive\|xTool.pending\|llvm.annotation.*(i32 0'

// In opt, from markers or from metadata.
// RUN: %clang -O1 -emit-llvm -Xclang -disable-llvm-passes -g %s
// RUN: %opt-typed -passes=myAnalysis-transform,verify -pass-remarks=myAnalysis -disable-output %t.o 2>&1 | FileCheck %s
// RUN: %opt-typed -passes=myAnalysis-markers %t.o -o %t.bc
// RUN: %opt-typed -passes='sroa,myAnalysis-transform,verify' -pass-remarks=myAnalysis -disable-output %t.bc 2>&1 | FileCheck %s

#define EDGE (1 << 3)
#define sizes a_macro_that_must_not_matter
#if defined(sizes)
#endif

void clear(int (*grid)[100], int n);

void clear(int (*grid)[100], int n) {
  // The marker has an 'else', which must not draw a warning here.
  if (n > 1)
    // A comment is no statement.

#pragma xTool tile sizes(2 * EDGE, EDGE)
    for (int r = 0; r < n; r++)
      for (int c = 0; c < 100; c++)
        grid[r][c] = r;
}
