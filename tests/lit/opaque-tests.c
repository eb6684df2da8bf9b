// Tests that we cannot see into may exclude each other, so a conflict behind them proves nothing.
// RUN: %clang -O2 -g -fno-unroll-loops -fno-vectorize %listen %s 2>&1 | FileCheck %s

void exclusive(int *a, double x, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: unknown: cannot tell whether
  for (int i = 0; i < n; i++) {
    if (x > 1)
      a[2 * i] = 0;
    if (x < 0)
      a[2 * i + 2] = 1;
  }
}

void around(int *a, double x, double y, int n) {
  if (x > y + 1 && x < y)
    // CHECK: :[[@LINE+1]]:5: remark: unknown: cannot tell whether
    for (int i = 0; i < n; i++)
      a[i + 2] = a[i] * 3;
}

void one_for_both(int *a, double x, int n) {
  if (x > 1)
    // CHECK: :[[@LINE+1]]:5: remark: carried: {{.*}} at i=0; flow
    for (int i = 0; i < n; i++)
      a[i + 2] = a[i] * 3;
}

void one_element_seen_twice(int *restrict a, int *restrict b, const int *restrict flags, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: unknown: cannot tell whether
  for (int i = 1; i < n; i++) {
    if (flags[i])
      a[i + 1] = i;
    if (!flags[i - 1])
      b[i] = a[i];
  }
}

void kept_in_a_register(int *restrict a, const int *restrict flags, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: unknown: cannot tell whether
  for (int i = 0; i < n; i++) {
    if (flags[i])
      a[i] = 3;
    if (!flags[i + 1])
      a[i + 1] = 4;
  }
}

void unrelated(int *restrict a, const float *restrict x, const float *restrict y, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried: {{.*}}, if the data lets both run;
  for (int i = 0; i < n; i++) {
    if (x[i] > 0)
      a[2 * i] = 0;
    if (y[i] > 0)
      a[2 * i + 2] = 1;
  }
}
