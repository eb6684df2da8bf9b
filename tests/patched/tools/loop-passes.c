// One nest for each way in which LLVM's loop passes changed a result. Each prints what it does at -O0.
// RUN: clang -O0 %s -o %t && %t > %t.expected
// RUN: clang -O3 -mllvm -enable-loopinterchange %s -o %t && %t | diff %t.expected -
// RUN: clang -O1 -mllvm -enable-loopinterchange %s -o %t && %t | diff %t.expected -
// RUN: clang -O3 -mllvm -myanalysis-optimize=off -fno-vectorize -fno-slp-vectorize -mllvm -unroll-threshold-aggressive=1 \
// RUN:   -mllvm -enable-loopinterchange -Rpass=loop-interchange -fno-caret-diagnostics %s -o %t 2>&1 | FileCheck %s
// RUN: %t | diff %t.expected -
// RUN: clang -O3 -mllvm -myanalysis-optimize=off -fno-vectorize -fno-slp-vectorize -mllvm -unroll-threshold-aggressive=1 -mllvm -enable-unroll-and-jam \
// RUN:   -mllvm -allow-unroll-and-jam -mllvm -unroll-and-jam-count=4 %s -o %t && %t | diff %t.expected -
// RUN: clang -O1 -Xclang -disable-llvm-passes -emit-llvm -c %s -o - \
// RUN:   | opt -passes='sroa,simplifycfg,loop(loop-rotate),simplifycfg,loop-simplify,loop-fusion' -o %t.bc
// RUN: clang %t.bc -o %t && %t | diff %t.expected -

int printf(const char *, ...);
void *memset(void *, int, __SIZE_TYPE__);

unsigned A[48][48], B[48][48], C[48][48][48], v[96], total;
#define KERNEL __attribute__((noinline)) void

// CHECK-NOT: remark
KERNEL unused_outer_counter(unsigned *cells, int rounds, int n) {
  for (int round = 0; round < rounds; round++)
    for (int i = 0; i < n; i++)
      cells[i] = cells[i + 1] * 3 + 1;
}

KERNEL accumulator_row(void) {
  for (int c = 1; c < 40; c++)
    for (int r = 0; r < 40; r++) {
      v[c - 1] += A[r][c];
      B[r][c] = v[c];
    }
}

KERNEL may_overlap(unsigned (*to)[48], unsigned (*from)[48]) {
  for (int c = 0; c < 40; c++)
    for (int r = 0; r < 40; r++)
      to[r][c] = from[r][c] + 1;
}

KERNEL store_meets_itself(void) {
  for (int i = 0; i < 40; i++)
    for (int j = 0; j < 40; j++)
      v[i + j] = A[j][i];
}

KERNEL call_that_writes(void) {
  for (int c = 0; c < 40; c++)
    for (int r = 0; r < 40; r++)
      memset(&v[r + c], A[r][c], 12);
}

KERNEL varying_guard(void) {
  for (int c = 0; c < 40; c++)
    if (c & 1)
      for (int r = 0; r < 40; r++)
        A[r][c] += 3;
}

KERNEL partial_sums_used(void) {
  unsigned sum = 0;
  for (int c = 0; c < 40; c++) {
    unsigned before = sum;
    for (int r = 0; r < 40; r++) {
      sum += A[r][c];
      B[r][c] = before;
    }
  }
  total = sum;
}

KERNEL last_one_wins(void) {
  unsigned last = 99;
  for (long c = 0; c < 40; c++)
    for (long r = 0; r < 40; r++)
      if (A[r][c] % 61 == 0)
        last = c;
  total = last;
}

KERNEL sum_that_restarts(void) {
  unsigned long sum = 0;
  for (unsigned long c = 0; c < 40; c++)
    for (unsigned long r = 0; r < 40; r++)
      sum = A[r][c] % 61 ? r + sum : r;
  total = sum;
}

KERNEL rounded_sum(void) {
  float sum = 0;
  for (long c = 0; c < 40; c++)
    for (long r = 0; r < 40; r++)
      sum += A[r][c];
  total = sum / 4096;
}

KERNEL work_after_two_loops(void) {
  for (int i = 1; i < 41; i++) {
    for (int j = 0; j < 40; j++) {
      for (int k = 0; k < 40; k++)
        C[i][j][k] += 1;
      A[i][j] = v[i - 1];
    }
    v[i] = i * 7;
  }
}

KERNEL siblings(void) {
  for (long i = 40; i > 0; i--)
    v[i] = A[0][i];
  for (long i = 40; i > 0; i--)
    B[0][i] = v[i - 1];
  for (long i = 0; i < 30; i++)
    total += A[1][i];
  for (long i = 0; i < 30; i++)
    B[1][i] = total;
}

KERNEL different_guards(int n) {
  for (int r = 0; r < 40; r++)
    if (r > 9)
      for (int c = 0; c < n; c++)
        A[r][c] = 1;
  for (int r = 0; r < 40; r++)
    for (int c = 0; c < n; c++)
      B[r][c] = 2;
}

KERNEL chained_scalars(void) {
  unsigned first = 2, second = 1;
  for (int i = 0; i < 17; i++) {
    if (B[i][i] & 4)
      first += i;
    for (int j = 0; j < 16; j++)
      A[i][j] = v[j] * 7 + j;
    second ^= first;
  }
  total = second * 3 + first;
}

// These are legal.
KERNEL exact_sum(void) {
  unsigned sum = 0;
  for (long c = 0; c < 40; c++)
    // CHECK: loop-passes.c:[[@LINE+2]]:5: remark: Loop interchanged
    // CHECK-NOT: remark
    for (long r = 0; r < 40; r++)
      sum += A[r][c];
  total = sum;
}

KERNEL down_the_columns(void) {
  for (int c = 0; c < 40; c++)
    // CHECK: loop-passes.c:[[@LINE+2]]:5: remark: Loop interchanged
    // CHECK-NOT: remark
    for (int r = 1; r < 40; r++)
      A[r][c] += A[r - 1][c];
}

__attribute__((noinline, optnone)) unsigned stir(void *memory, unsigned long bytes) {
  unsigned hash = 1;
  for (unsigned *word = memory; bytes; bytes -= 4) {
    hash = hash * 31 + *word;
    *word++ = bytes * 2654435761u >> 5;
  }
  return hash;
}

#define SHOW(call) (call, printf(#call " %x %x %x %x\n", stir(A, sizeof A), stir(B, sizeof B), stir(v, sizeof v), total))

int main(void) {
  SHOW((void)0);
  SHOW(unused_outer_counter(v, 6, 40));
  SHOW(accumulator_row());
  SHOW(may_overlap((void *)&A[1][0], (void *)&A[0][1]));
  SHOW(store_meets_itself());
  SHOW(call_that_writes());
  SHOW(varying_guard());
  SHOW(partial_sums_used());
  SHOW(last_one_wins());
  SHOW(sum_that_restarts());
  SHOW(rounded_sum());
  SHOW(exact_sum());
  SHOW(work_after_two_loops());
  SHOW(siblings());
  SHOW(different_guards(40));
  SHOW(chained_scalars());
  SHOW(down_the_columns());
}
