// Where we first see code that is already optimised, a store that left its loop makes it unknown.
// RUN: clang -O2 -g -emit-llvm -c %s -o %t.bc
// RUN: %opt-typed -passes=myAnalysis -disable-output %t.bc 2>&1 | FileCheck %s
// RUN: clang -O3 -gline-tables-only -fno-unroll-loops -fno-vectorize -emit-llvm -c %s -o %t.bc
// RUN: %opt-typed -passes=myAnalysis -disable-output %t.bc 2>&1 | FileCheck %s

// RUN: clang -O2 -emit-llvm -fno-unroll-loops -c %s -o %t.bc
// RUN: %opt-typed -passes='myAnalysis<filter=sunk|hoisted|in_a_helper>' -disable-output %t.bc 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNLOCATED --implicit-check-not=parallel
// UNLOCATED-COUNT-3: unknown: the optimiser may have moved a store

// The pipelines of LTO links.
// RUN: clang -O2 -g -flto=thin -c %s -o %t.bc
// RUN: %opt-typed -passes='thinlto<O2>' -pass-remarks-analysis=myAnalysis -disable-output %t.bc 2>&1 \
// RUN:   | FileCheck %s
// RUN: clang -O2 -g -flto -c %s -o %t.bc
// RUN: %opt-typed -passes='lto<O2>,myAnalysis' -disable-output %t.bc 2>&1 | FileCheck %s

void sunk(int *restrict y, const int *restrict x, int *restrict t, int n) {
  // CHECK: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have moved a store
  for (int i = 0; i < n; i++) {
    *t = x[i] + 4;
    y[i] = *t * *t;
  }
}

void hoisted(int *restrict y, int *restrict is_busy, int n) {
  // CHECK: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have moved a store
  for (int i = 0; i < n; i++) {
    *is_busy = 1;
    y[i] = i;
  }
}

int position;
static void note(int i) { position = i; }

void in_a_helper(int *restrict y, int n) {
  // CHECK: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have moved a store
  for (int i = 0; i < n; i++) {
    note(i);
    y[i] = i;
  }
}

void twice(int *restrict y, const int *restrict x, int *restrict t, int n) {
  // CHECK: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have moved a store
  for (int i = 0; i < n; i++) {
    if (x[i] & 1)
      *t = x[i] * 7;
    else
      *t = y[i] >> 1;
    y[i] = *t * *t;
  }
}

void summed(const int *restrict x, int *restrict sum, int n) {
  // CHECK: :[[@LINE+1]]:3: {{.*}}parallel but for a reduction
  for (int i = 0; i < n; i++)
    *sum += x[i];
}

void the_authors(int *restrict y, int *restrict t, int n) {
  int square = 0;
  t[1] = 0;
  // CHECK: :[[@LINE+1]]:3: {{.*}}parallel{{$}}
  for (int i = 0; i < n; i++) {
    square = y[i] * y[i];
    y[i] = square + 1;
  }
  t[0] = square;
}
