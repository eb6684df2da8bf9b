// The pragma with nothing loaded, and with the plugin as well.
// RUN: clang -O1 -Rpass=myAnalysis -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: clang -O3 -Rpass=myAnalysis -fplugin=%plugin -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: clang -O2 -emit-llvm -Xclang -disable-llvm-passes -g -c %s -o %t.bc
// RUN: clang -O2 -Rpass=myAnalysis -c %t.bc -o %t.o 2>&1 | FileCheck %s
// RUN: opt -passes=myAnalysis-transform -pass-remarks=myAnalysis -disable-output %t.bc 2>&1 | FileCheck %s

void copy(int *to, const int *from, int n) {
  // CHECK: pragma.c:[[@LINE+2]]:1: {{.*}}applied 'reverse'
  // CHECK-NOT: applied
#pragma xTool reverse
  for (int i = 0; i < n; i++)
    to[i] = from[i];
}
