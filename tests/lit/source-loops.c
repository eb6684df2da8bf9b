// What unrolling and peeling hide must not become "parallel", and each loop gets one remark.
// RUN: %clang -O2 -g %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O3 -g %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O2 -g %listen -flto=thin -mllvm -myanalysis-at=before-vectorizer %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark

void groups(int *a) {
  // CHECK: :[[@LINE+1]]:3: remark: carried: 'a[i/4]' {{.*}} distance 1
  for (int i = 0; i < 1024; i++)
    a[i / 4] += i;
}

int alternating(int *a) {
  int s = 0;
  // CHECK: :[[@LINE+1]]:3: remark: carried: 's' at i=1
  for (int i = 0; i < 1024; i++)
    s = a[i] - s;
  return s;
}

void first_is_special(int n, int x, int *a) {
  // CHECK: :[[@LINE+1]]:3: remark: {{carried|parallel if the iterations that the optimiser peeled}}
  for (int i = 0; i < n; i++)
    if (i == 0)
      a[0] = x;
    else
      a[i] /= a[0];
}

void with_goto(int n, int *a) {
  int i = 4;
again:
  a[i] = a[i - 2] * 5;
  // CHECK: remark: carried: {{.*}} distance 2
  if (++i < n)
    goto again;
}
