// Shapes that vectors, partial results and guards can get wrong.
// RUN: clang -w -O3 %s -o %t.plain -lm && %t.plain > %t.expected
// RUN: %transform -O3 -mllvm -myanalysis-optimize=off %s -lm && %t | diff %t.expected -
#include "../directives/Inputs/show.h"
#include <math.h>
#include <sys/mman.h>

enum { SIDE = 64 };
typedef struct {
  _Alignas(16) double re;
  double im;
} Complex;
typedef int Four __attribute__((vector_size(16)));

// The second half of these lanes starts at no multiple of 16.
KERNEL void aligned_members(int n, const Complex *restrict z, double *restrict sums) {
#pragma xTool vectorize width(2) // expected-remark {{applied}}
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++)
      sums[x] += z[y * n + x].re;
}

KERNEL int reset_to_outer_value(int n, const int *restrict a, int *restrict out) {
  int start = 1;
#pragma xTool unroll_and_jam loop(2) factor(2) // expected-remark {{applied}}
  for (int y = 0; y < n; y++) {
    int now = start;
    for (int x = 0; x < n; x++) {
      out[y * n + x] += now;
      now = a[x] & 1 ? a[y * n + x] : start;
    }
    start = now;
  }
  return start;
}

KERNEL long narrowed_sum(int n, const int *a) {
  long sum = 0;
#pragma xTool vectorize width(4) // expected-warning {{would change the result}}
  for (int x = 0; x < n; x++)
    sum = (int)((unsigned)sum + a[x]);
  return sum;
}

KERNEL int compared_flag(int n, const int *a, int least) {
  int flag = 0;
#pragma xTool vectorize width(4) // expected-warning {{would change the result}}
  for (int x = 0; x < n; x++) {
    int next = a[x] + 1;
    flag = flag > least || next > 7;
  }
  return flag;
}

KERNEL int looked_up(int n, const int *a, Four table) {
  int state = 0;
#pragma xTool vectorize width(4) // expected-warning {{would change the result}}
  for (int x = 0; x < n; x++)
    state = table[state ^ (a[x] & 3)];
  return state;
}

KERNEL void unused_columns(long n, long w, const float *restrict a, const int *restrict is_used, float *restrict sums) {
#pragma xTool vectorize loop(1) width(4)       // expected-remark {{applied}}
#pragma xTool unroll_and_jam loop(2) factor(4) // expected-remark {{applied}}
  for (long y = 0; y < n; y++)
    for (long x = 0; x < n; x++)
      if (is_used[x])
        sums[y] += a[y * w + x];
}

KERNEL void skipped_loop(long n, long endless, const int *restrict is_used, float *restrict sums) {
#pragma xTool tile sizes(4) // expected-remark {{applied}}
  for (long y = 0; y < n; y++)
    if (is_used[y])
      for (long x = 0; x < endless; x++)
        sums[y] += 1;
}

KERNEL void either_zero(int n, float *a) {
#pragma xTool vectorize width(4) // expected-warning {{could not prove it safe}}
  for (int x = 0; x < n; x++)
    a[x] = fmaxf(a[x], x);
}

Complex z[SIDE * SIDE];
int words[SIDE * SIDE], out[SIDE * SIDE], is_used[SIDE];
double sums[SIDE];
float row_sums[SIDE];
volatile int side = SIDE;

int main(void) {
  FILL(words);
  for (int at = 0; at < SIDE * SIDE; at++)
    z[at].re = words[at];
  aligned_members(side, z, sums);
  printf("%d\n", reset_to_outer_value(side, words, out));
  skipped_loop(side, (long)side << 50, is_used, row_sums);

  // The last row ends where memory does.
  char *pages = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + (1 << 19), 1 << 19, PROT_NONE);
  float *rows = (float *)(pages + (1 << 19)) - SIDE * (SIDE - 3);
  for (int at = 0; at < SIDE * (SIDE - 3); at++)
    rows[at] = is_used[at % (SIDE - 3)] = words[at];
  unused_columns(side, side - 3, rows, is_used, row_sums);
  SHOW(sums);
  SHOW(out);
  SHOW(row_sums);
}
