// The pragma reports on the loops as written, with no listener and with no debug information.
// RUN: %clang -O2 -g %s 2>&1 | FileCheck %s
// RUN: %clang -O3 %s 2>&1 | FileCheck %s

static int unseen;
// CHECK: loop in 'in_a_static': carried:
void in_a_static(int *restrict y, int n) {
#pragma xTool report
  for (int i = 0; i < n; i++) {
    unseen = y[i] + 4;
    y[i] = unseen * unseen;
  }
}

// Its own passes have run by the time it is inlined.
static void square(int *restrict y, int *restrict t, int n) {
  for (int c = 0; c < n; c++) {
    *t = y[c] + 4;
    y[c] = *t * *t;
  }
}

// CHECK-DAG: loop in 'rows': parallel
// CHECK-DAG: loop in 'rows': carried:
void rows(int *restrict y, int *restrict t, int n) {
#pragma xTool report
  for (int r = 0; r < n; r++)
    square(y + r * n, t + r, n);
}
