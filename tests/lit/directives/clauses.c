// A vendor's clauses reach the example pass as metadata.
// RUN: llvm-config --cxxflags > %t.flags
// RUN: c++ -shared -fPIC @%t.flags %root/examples/client/CountClauses.cpp -o %t.so
// RUN: %clang -O2 -fpass-plugin=%t.so -mllvm -myanalysis-clauses=someClause,hot %s | FileCheck %s
// CHECK: marked: hot() holds 1 stores and 1 loops
// CHECK-NEXT: marked: someClause(7, "a \"b\"") holds 2 stores and 2 loops
// RUN: not %clang -mllvm -myanalysis-clauses=tile %s 2>&1 | grep "'tile' is not a value"

#define SEVEN 7

void marked(int *a, int *b, int n) {
  b[0] = 0;
#pragma xTool someClause(SEVEN, "a \"b\"")
  {
    b[1] = 1;
    for (int i = 0; i < n; i++)
#pragma xTool hot
      for (int j = 0; j < n; j++)
        a[j] += i;
  }
  b[2] = 2;
}
