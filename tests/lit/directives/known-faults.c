// Kinds of dependence that LLVM's own analysis misses. Each would make a directive change the result.
// RUN: clang -w %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 %s && %t | diff %t.expected -
#include "Inputs/show.h"

unsigned char bytes[700];
int words[700];

KERNEL void wrapping_subscripts(void) {
#pragma xTool reverse // expected-warning {{would change the result}}
  for (long step = 0; step < 270; step++)
    bytes[(unsigned char)step] = step / 7;
#pragma xTool reverse // expected-warning {{would change the result}}
  for (long step = 0; step < 30; step++)
    words[step & 7] = step;
#pragma xTool reverse // expected-warning {{would change the result}}
  for (unsigned long step = 0; step < 9; step++)
    if (step * 0x8000000000000000 < 5)
      words[9 + step * 0x8000000000000000] = step;
}

KERNEL void bytes_of_two_sizes(unsigned char *memory, int n) {
#pragma xTool reverse // expected-warning {{would change the result}}
  for (int step = 0; step < n; step++) {
    int whole;
    __builtin_memcpy(&whole, memory + 4 * step, 4);
    memory[4 * step + 6] = whole >> 16;
  }
}

KERNEL void counters_missing_from_subscripts(int *row, int n) {
#pragma xTool interchange // expected-warning {{would change the result}}
  for (int pass = 0; pass < 3; pass++)
    for (int x = 0; x < n; x++)
      row[x] ^= row[x + 1] >> 1;
#pragma xTool interchange // expected-warning {{would change the result}}
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      row[100 + x + y] = y;
}

static inline void add(int *restrict to, const int *restrict from) { *to += *from; }

KERNEL void restrict_for_one_iteration(int *to, const int *from, int n) {
#pragma xTool reverse // expected-remark {{behind a run-time check}}
  for (int x = 0; x < n; x++)
    add(&to[x], &from[x]);
}

// LLVM makes one switch of the loop's own test and the first one in its body.
KERNEL void test_beside_the_exit(int *to, int n, int m) {
#pragma xTool tile sizes(3, 3) // expected-remark {{applied}}
  for (int y = n; y != 0; y--)
    if (y != 4)
      for (int x = 0; x < m; x++)
        to[y * m + x] += y;
}

int main(void) {
  FILL(bytes);
  FILL(words);
  wrapping_subscripts();
  bytes_of_two_sizes(bytes + 300, 40);
  counters_missing_from_subscripts(words + 20, 30);
  restrict_for_one_iteration(words + 301, words + 300, 40);
  restrict_for_one_iteration(words + 500, words + 400, 40);
  test_beside_the_exit(words, 7, 11);
  SHOW(bytes);
  SHOW(words);
}
