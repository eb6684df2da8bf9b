// A refusal gives the lines of its accesses without -g. Clang 14 to 16 settle that before a plugin can ask.
// UNSUPPORTED: llvm-14, llvm-15, llvm-16
// RUN: %clang -O2 %s 2>&1 | FileCheck %s
// RUN: llvm-objdump -h %t.o | not grep debug

void shift(int *a, int n) {
#pragma xTool reverse
  for (int i = 1; i < n; i++)
    // CHECK: it would change the result: {{.*}} (line [[@LINE+1]]) at
    a[i] = a[i - 1];
}
