// 'keep', 'report' and refused directives leave the machine code as it is.
// RUN: %clang -O3 -g0 -S -o %t.with %s 2> %t.log && clang -O3 -w -S -o %t.without %s
// RUN: grep -v '^ *#\|^\.L' %t.with | sed 's/#.*//' > %t.a
// RUN: grep -v '^ *#\|^\.L' %t.without | sed 's/#.*//' | diff - %t.a
// RUN: %clang -O1 -g %s 2>&1 | FileCheck %s

void passive(float *a, const float *b, int n) {
#pragma xTool report
  {
    // CHECK: passive.c:[[@LINE+1]]:5: loop in 'passive': parallel if 'a' and 'b' do not overlap
    for (int i = 0; i < n; i++)
      a[i] += b[i];
    // CHECK-NEXT: passive.c:[[@LINE+1]]:5: loop in 'passive': carried: 'a[i-2]'
    for (int i = 2; i < n; i++)
      a[i] += a[i - 2];
  }
  // CHECK-NOT: loop in
#pragma xTool keep
  for (int i = 0; i < n; i++)
    a[i] *= 2;
#pragma xTool reverse
  for (int i = 1; i < n; i++)
    a[i] += a[i - 1];
}
