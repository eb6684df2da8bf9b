// A phi that the optimiser makes to save a load is no dependence of the source.
// RUN: %clang -O2 -g %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark
// RUN: %clang -O3 -g %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark

struct Table {
  long n;
  int *begin, *end;
  struct Table *next;
};
void call(void);

void bound(struct Table *t, const char *restrict wanted, long *out) {
  // CHECK: :[[@LINE+1]]:3: remark: unknown:
  for (long i = 0; i < t->n; i++)
    if (wanted[i])
      out[i] = 1;
}

static long at(long row, long width) { return row * width; }

void named_by_a_callee(struct Table *t, const char *restrict wanted, long *out) {
  // CHECK: :[[@LINE+1]]:3: remark: unknown:
  for (long i = 0; i < t->n; i++)
    if (wanted[at(i, t->n)])
      out[i] = 1;
}

void computed(struct Table **t) {
  // CHECK: :[[@LINE+1]]:3: remark: unknown:
  for (long i = 0; i < (*t)->end - (*t)->begin; i++)
    if ((*t)->begin[i])
      call();
}

void threshold(int n, int *a, const int *limit) {
  // CHECK: :[[@LINE+1]]:3: remark: {{parallel if 'a' and 'limit'|unknown: a register keeps '.*limit}}
  for (int i = 0; i < n; i++)
    if (a[i] > *limit)
      a[i] = 0;
}

void neighbours(int n, const int *restrict a, int *restrict b) {
  // CHECK: :[[@LINE+1]]:3: remark: parallel
  for (int i = 0; i < n; i++) {
    int x = a[i], y = a[i + 1];
    b[i] = x * y;
  }
}

void sentinel(const int *restrict a, int *restrict b) {
  // CHECK: :[[@LINE+1]]:3: remark: unknown: the number of iterations
  for (int i = 0; a[i]; i++) {
    int c = a[i];
    b[i] = c * 3;
  }
}

// The author wrote this one, but its IR is what the optimiser would make.
void alike(int n, int *a, const int *k) {
  int last = *k;
  // CHECK: :[[@LINE+1]]:3: remark: unknown: a register keeps '*k'
  for (int i = 0; i < n; i++) {
    a[i] = last;
    if (a[i + n])
      last = *k;
  }
}

// These are plainly the author's.

void previous(int n, const int *restrict a, int *restrict b) {
  int x = a[0];
  // CHECK: :[[@LINE+1]]:3: remark: carried: 'x'
  for (int i = 0; i < n; i++) {
    int y = a[i + 1];
    b[i] = x * y;
    x = y;
  }
}

void list(struct Table *t) {
  // CHECK: :[[@LINE+1]]:3: remark: carried: 't'
  for (; t; t = t->next)
    call();
}

void latest(int n, const int *restrict a, int *restrict b) {
  int x = 0;
  // CHECK: :[[@LINE+1]]:3: remark: carried: 'x'
  for (int i = 0; i < n; i++) {
    b[i] = x;
    if (a[i])
      x = a[i + n];
  }
}
