// A link does not call a loop parallel that lost a shared store when its file was compiled.
// UNSUPPORTED: llvm-14
// RUN: clang -O2 -g -fPIC -fpass-plugin=%plugin -flto=thin -c %s -o %t.o
// RUN: ld.lld -shared --load-pass-plugin=%plugin -mllvm -pass-remarks-analysis=myAnalysis %t.o -o %t.so 2>&1 \
// RUN:   | FileCheck %s
// RUN: clang -O2 -g -fPIC -fpass-plugin=%plugin -fno-unroll-loops -flto -c %s -o %t.o
// RUN: ld.lld -shared --load-pass-plugin=%plugin -mllvm -pass-remarks-analysis=myAnalysis %t.o -o %t.so 2>&1 \
// RUN:   | FileCheck %s

static int unread;

void never_read(int *restrict y, const int *restrict x, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have deleted a store
  for (int i = 0; i < n; i++) {
    unread = x[i] + 4;
    y[i] = unread * unread;
  }
}

static int set(int *t, int value) { return *t = value; }

void overwritten(int *restrict y, int *restrict t, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have deleted a store
  for (int i = 0; i < n; i++)
    y[i] = set(t, y[i] + 1) * 3;
  *t = 0;
}

void summed(const int *restrict x, int *restrict sum, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}parallel but for a reduction
  for (int i = 0; i < n; i++)
    *sum += x[i];
}

void local(int *restrict y, int n) {
  int t;
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}parallel{{$}}
  for (int i = 0; i < n; i++)
    y[i] = set(&t, y[i] + 1) * 3;
}

static int square;

int beside_a_sum(const int *restrict x, int n) {
  int sum = 0;
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have deleted a store
  for (int i = 0; i < n; i++) {
    square = x[i] * x[i];
    sum += square;
  }
  return sum;
}

struct State {
  int last, sum;
};

void beside_a_member(struct State *restrict s, const int *restrict x, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}unknown: the optimiser may have deleted a store
  for (int i = 0; i < n; i++) {
    s->last = x[i] + 4;
    s->sum += s->last * s->last;
  }
  s->last = 0;
}
