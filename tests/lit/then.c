// -myanalysis-then runs passes of any kinds at the end of clang's pipeline.
// RUN: %clang -O2 -mllvm '-myanalysis-then=print<loops>,globaldce,function(dce,print<loops>)' %s 2>&1 | FileCheck %s
// RUN: %clang -O2 -mllvm '-myanalysis-then=default<O1>' %s
// RUN: not %clang -O2 -mllvm -myanalysis-then=dce,no-such-pass %s 2>&1 | FileCheck %s --check-prefix=BAD
// CHECK-COUNT-2: Loop at depth 1
// BAD: error: -myanalysis-then: unknown pass name 'no-such-pass'

// The embedded bitcode has the sanitizers' work in it.
// RUN: %clang -O2 -fsanitize=address -mllvm -myanalysis-embed=on %s
// RUN: llvm-objcopy --dump-section .myanalysis.bitcode=%t.bc %t.o
// RUN: llvm-dis < %t.bc | grep 'call void @__asan_report_load'

void wait_for(volatile int *flag) {
  while (*flag)
    ;
}
