// New code takes at most 4 KiB of stack, and the optimiser's calls no malloc.
// RUN: clang -w -O0 %s -o %t.plain -pthread && %t.plain > %t.expected
// RUN: %transform -O3 -mavx2 -fstack-usage -pthread %s && %t | diff %t.expected -
// RUN: %transform -O3 -mavx2 -flto=thin -fuse-ld=lld -pthread %s && %t | diff %t.expected -
// RUN: %clang -O3 -mavx512f -mprefer-vector-width=512 -fstack-usage -w %s
// RUN: awk -F '\t' '/nest/ { n++; if ($2 > 3800 || $3 != "static") exit 1 } END { exit n != 4 }' %t.su
// RUN: llvm-nm -u %t.o | not grep malloc
#include "../directives/Inputs/show.h"
#include <limits.h>
#include <pthread.h>

enum { SIDE = 130, THREADS = 80 };
double a[SIDE * SIDE], b[SIDE * SIDE], products[THREADS][SIDE * SIDE];
volatile int size = SIDE;

KERNEL void automatic(double *restrict c, int n) {
  for (int i = 0; i < n; i++) // expected-remark {{optimised this nest}}
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

// A whole tile's sums are under way at once.
KERNEL void tiled(double *restrict c, int n) {
#pragma xTool interchange permutation(1, 2, 5, 3, 4) // expected-remark {{applied}}
#pragma xTool tile sizes(64, 64)                     // expected-remark {{applied}}
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = c[i * n + j];
      for (int k = 0; k < n; k++)
        sum += a[k * n + i] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

KERNEL void jammed(double *restrict c, int n) {
#pragma xTool unroll_and_jam factor(8) // expected-remark {{applied}}
  for (int i = 0; i < n; i++)
#pragma xTool unroll_and_jam factor(4) // expected-remark {{applied}}
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void spills(double *restrict c, int n) {
#pragma xTool unroll_and_jam factor(32) // expected-warning {{might need over 4 KiB of stack}}
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      c[i * n + j] += a[i] * b[j] + a[i + SIDE] * b[j + 1] + a[2 * i] * b[j + 2];
}

void lanes(int n, char *restrict to, const char *restrict from) {
#pragma xTool unroll_and_jam factor(16) // expected-remark {{applied}}
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[2 * (i * n + j)] = from[j];
}

typedef float Wide __attribute__((vector_size(256), aligned(16)));

void wide(int n, Wide *restrict to, const Wide *restrict from) {
#pragma xTool unroll_and_jam factor(16) // expected-warning {{might need over 4 KiB of stack}}
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[i * n + j] = from[i] + from[n + j];
}

static pthread_barrier_t start;

static void *work(void *c) {
  pthread_barrier_wait(&start);
  automatic(c, size);
  tiled(c, size);
  jammed(c, size);
  return 0;
}

// There are more threads than slots of scratch memory, and each has the smallest stack.
int main(void) {
  FILL(a);
  FILL(b);
  pthread_attr_t small;
  pthread_t threads[THREADS];
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
  pthread_barrier_init(&start, 0, THREADS);
  for (int at = 0; at < THREADS; at++)
    if (pthread_create(&threads[at], &small, work, products[at]))
      return 1;
  for (int at = 0; at < THREADS; at++)
    pthread_join(threads[at], 0);
  SHOW(products);
}
