// The code around a nest stays in its own function.
// RUN: clang -w -O3 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O3 -Rpass=myAnalysis -Rpass-missed=myAnalysis %s 2>&1 | FileCheck %s --implicit-check-not='internal error'
// RUN: clang %t.o -o %t && %t | diff %t.expected -
// RUN: %clang -O3 -g %s && clang %t.o -o %t && %t | diff %t.expected -
// RUN: llvm-dwarfdump --verify --quiet %t.o

// In the inliner's call graph, even where someone has put it there by hand.
// RUN: %to-ir -O3 %s | %opt-typed -passes='cgscc(inline,function(myAnalysis-optimize)),myAnalysis-outline' -S | grep 'define.*nest'
#include "../directives/Inputs/show.h"

enum { SIDE = 120 };
double left[SIDE * SIDE], right[SIDE * SIDE];
void *seen;

#define ADD_COLUMNS(to, from, n)                                               \
  for (int c = 0; c < n; c++)                                                  \
    for (int r = 0; r < n; r++)                                                \
  to[r * n + c] += from[r * n + c]

KERNEL void scribble(void) {
  volatile char junk[200000];
  for (unsigned at = 0; at < sizeof junk; at++)
    junk[at] = 1;
}

KERNEL void on_the_stack(int n) {
  double *sums = left;
  if (n > 1) {
    sums = __builtin_alloca(sizeof left);
    __builtin_memset(sums, 0, sizeof left);
    // CHECK-DAG: surroundings.c:[[@LINE+1]]:{{.*}} optimised this nest
    ADD_COLUMNS(sums, right, n);
  }
  scribble();
  show(__LINE__, sums, sizeof left);
}

KERNEL void *who_called(int n) {
  if (n > 1) {
    seen = __builtin_return_address(0);
    // CHECK-DAG: surroundings.c:[[@LINE+1]]:{{.*}} optimised this nest
    ADD_COLUMNS(left, right, n);
  }
  return __builtin_return_address(0);
}

KERNEL void asks_inside(int n, void *to[n][n]) {
  // CHECK-DAG: surroundings.c:[[@LINE+1]]:{{.*}} 'llvm.returnaddress{{.*}} cannot be moved
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      to[r][c] = __builtin_return_address(0);
}

KERNEL void under_a_label(int n) {
  int round = 0;
  seen = &&next_round;
next_round:
  scribble();
  // CHECK-DAG: surroundings.c:[[@LINE+1]]:{{.*}} optimised this nest
  for (int c = round; c < n; c++)
    for (int r = 0; r < n; r++)
      left[r * n + c] += right[r * n + c];
  if (++round < 3)
    goto next_round;
}

// LLVM knows that no function is given this array's address, and the new one must not be either.
static int counts[SIDE][SIDE];
int bins[SIDE], running[SIDE][SIDE];

KERNEL void in_a_static(int shift) {
  int *shifted = counts[0] + (shift & 1);
  // CHECK-DAG: surroundings.c:[[@LINE+1]]:{{.*}} applied
#pragma xTool distribute
  for (int r = 0; r < SIDE; r++)
    for (int c = 0; c < SIDE; c++) {
      shifted[r * SIDE + (unsigned char)bins[c]] += c;
      running[r][c] = counts[r][1];
    }
}

// A wrapping subscript must not let a local array escape, or this takes a frame for each call.
long descend(long depth, int n, long sum) {
  if (!depth)
    return sum;
  int folded[32][4] = {0};
#pragma xTool interchange
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      folded[r][c & 3] += running[r][c];
  return descend(depth - 1, n, sum + folded[depth & 7][1]);
}

volatile int size = SIDE;

int main(void) {
  FILL(right);
  on_the_stack(size);
  void *caller = who_called(size);
  printf("%d\n", caller == seen);
  under_a_label(size);
  SHOW(left);
  in_a_static(size + 1);
  SHOW(running);
  printf("%ld\n", descend(100000, size / 15, 0));
}
