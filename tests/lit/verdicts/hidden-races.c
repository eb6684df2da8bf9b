// A verdict is about the loop as written, though the optimiser moves or deletes its stores.
// RUN: %clang -O1 -g %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O3 -g %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O2 %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O2 -g %listen -flto=thin %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O2 -g %listen -flto %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O2 -g %listen -mllvm -myanalysis-at=before-vectorizer %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark

// RUN: %to-ir -g %s > %t.bc
// RUN: %opt-typed -passes='default<O2>' -pass-remarks-analysis=myAnalysis -disable-output %t.bc 2>&1 \
// RUN:   | sed 's/^remark: \(.*:[0-9]*:[0-9]*:\) /\1 remark: /' | FileCheck %s
// RUN: %opt-typed -passes='default<O2>,myAnalysis' -disable-output %t.bc 2>&1 \
// RUN:   | sed "s/loop in '[a-z_]*'/remark/" | FileCheck %s

// RUN: %clang -O3 -g -fsave-optimization-record -foptimization-record-file=%t.yaml \
// RUN:   -foptimization-record-passes=myAnalysis %s
// RUN: grep -c 'Name: *Carried' %t.yaml | FileCheck %s --check-prefix=RECORD
// RECORD: {{^}}9{{$}}

// Listening changes no code.
// RUN: %clang -O3 -g %s && mv %t.o %t.silent.o
// RUN: %clang -O3 -g %listen %s 2>/dev/null && cmp %t.o %t.silent.o

void through_a_pointer(float *restrict y, const float *restrict x, float *restrict t, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int i = 0; i < n; i++) {
    *t = x[i] + 4;
    y[i] = *t * *t;
  }
}

float latest;
void in_a_global(float *restrict y, const float *restrict x, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int i = 0; i < n; i++) {
    latest = x[i] + 4;
    y[i] = latest * latest;
  }
}

// GlobalOpt deletes this variable.
static float unseen;
void in_a_static(float *restrict y, const float *restrict x, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int i = 0; i < n; i++) {
    unseen = x[i] + 4;
    y[i] = unseen * unseen;
  }
}

struct State {
  int is_busy, item;
};

void the_same_value(struct State *restrict s, int *restrict y, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int i = 0; i < n; i++) {
    s->is_busy = 1;
    y[i] = i;
  }
}

void under_a_test(struct State *restrict s, int *restrict y, int n) {
  s->item = 0;
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int i = 0; i < n; i++)
    if (y[i] > 9) {
      s->item = y[i] / 3;
      y[i] = s->item + 1;
    }
}

void put_back(struct State *restrict s, int *restrict y, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int i = 0; i < n; i++) {
    int before = s->item;
    s->item = y[i];
    y[i] = s->item * 3;
    s->item = before;
  }
}

void in_both_loops(int y[restrict][64], int *restrict t, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++)
    // CHECK: :[[@LINE+1]]:5: remark: carried:
    for (int c = 0; c < n; c++) {
      *t = y[r][c] + 4;
      y[r][c] = *t * *t;
    }
}

static void helper(int *restrict y, struct State *restrict s, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int i = 0; i < n; i++) {
    s->item = y[i] + 4;
    y[i] = s->item * s->item;
  }
}

void inlined(int *y, struct State *s, int n) { helper(y, s, n); }

// Here it is the author who stores once.
void after_the_loop(float *restrict y, const float *restrict x, float *restrict t, int n) {
  float square = 0;
  // CHECK: :[[@LINE+1]]:3: remark: parallel{{ \[|$}}
  for (int i = 0; i < n; i++) {
    square = x[i] * x[i];
    y[i] = square + 1;
  }
  *t = square;
}
