// Kinds of fault that users of LLVM's own analysis have met, each with its true dependence.
// RUN: %to-ir -fno-strict-aliasing %s | %opt-typed -passes='%canonical,print<myAnalysis>' \
// RUN:   -disable-output 2>&1 | grep -v Src: | FileCheck %s

int sums[30], table[20][30];
// CHECK-LABEL: 'next_column_is_read'
// CHECK-NEXT: input [0 <>]!
// CHECK-NEXT: anti [0 *|<]!
// CHECK-NEXT: input [-1 *]!
// CHECK-NEXT: none!
// CHECK-NEXT: output [0 <>]!
// CHECK-NEXT: flow [-1 *]!
void next_column_is_read(void) {
  for (int x = 1; x < 30; x++)
    for (int y = 0; y < 20; y++) {
      sums[x - 1] += y;
      table[y][x] = sums[x];
    }
}

// CHECK-LABEL: 'antidiagonal'
// CHECK-NEXT: none!
// CHECK-NEXT: consistent anti [-1 1]!
// CHECK-NEXT: none!
void antidiagonal(void) {
  for (int y = 1; y < 20; y++)
    for (int x = 0; x < 29; x++)
      table[y][x] = table[y - 1][x + 1];
}

void report(void);
// CHECK-LABEL: 'call_in_the_outer_loop'
// CHECK-NEXT: input [<> 0 0]!
// CHECK-NEXT: anti [* 0 -1]!
// CHECK-NEXT: confused!
void call_in_the_outer_loop(int times) {
  while (times-- > 0) {
    for (int x = 0; x < 30; x++)
      for (int y = 1; y < 20; y++)
        table[y][x] = table[y - 1][x];
    report();
  }
}

// CHECK-LABEL: 'flattened_by_columns'
// CHECK-NEXT: none!
void flattened_by_columns(int *p, int height, int width) {
  for (int x = 0; x < width; x++)
    for (int y = 0; y < height; y++)
      p[y * width + x] = x;
}

// The product is 8 again at i = 8.
// CHECK-LABEL: 'product_wraps'
// CHECK-NEXT: output [<>]!
// CHECK-NEXT: output [*|<]!
// CHECK-NEXT: none!
void product_wraps(char *p) {
  for (unsigned long i = 0; i < 20; i++) {
    unsigned long at = i * 0x2000000000000001;
    p[8] = 1;
    if (at < 100)
      p[at] = 2;
  }
}

// CHECK-LABEL: 'byte_index'
// CHECK-NEXT: output [<>]!
void byte_index(int *p) {
  for (long i = 0; i < 257; i++)
    p[(unsigned char)i] = 0;
}

// CHECK-LABEL: 'byte_index_that_just_fits'
// CHECK-NEXT: none!
void byte_index_that_just_fits(int *p) {
  for (long i = 0; i < 256; i++)
    p[(unsigned char)i] = 0;
}

// CHECK-LABEL: 'starts_differ_but_bytes_meet'
// CHECK-NEXT: none!
// CHECK-NEXT: consistent anti [-1]!
void starts_differ_but_bytes_meet(char *p, int n) {
  for (int i = 0; i < n; i++)
    *(short *)(p + 4 * i + 6) = *(int *)(p + 4 * i);
}

// CHECK-LABEL: 'outer_loop_in_no_subscript'
// CHECK-NEXT: input [<> 0]!
// CHECK-NEXT: anti [* 1]!
// CHECK-NEXT: output [<> 0]!
void outer_loop_in_no_subscript(int *p, int times, int n) {
  for (int t = 0; t < times; t++)
    for (int i = 0; i < n; i++)
      p[i] = p[i + 1];
}

static void copy(int *restrict to, int *restrict from) { *to = *from; }
// CHECK-LABEL: 'restrict_for_one_iteration'
// CHECK: none!
// CHECK-NEXT: confused!
// CHECK-NEXT: none!
void restrict_for_one_iteration(int *to, int *from, int n) {
  for (int i = 0; i < n; i++)
    copy(to + i, from + i);
}

// CHECK-LABEL: 'ring'
// CHECK-NEXT: output [<>]!
void ring(int *p) {
  for (int i = 0; i < 50; i++)
    p[i & 7] = i;
}

// CHECK-LABEL: 'arguments_may_be_one_buffer'
// CHECK-NEXT: none!
// CHECK-NEXT: confused!
// CHECK-NEXT: none!
void arguments_may_be_one_buffer(int *to, int *from, int n) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      to[x * n + y] = from[y * n + x];
}

// CHECK-LABEL: 'store_meets_itself'
// CHECK-NEXT: output [<> <>]!
void store_meets_itself(int *p, int n) {
  for (int i = 0; i < n; i++)
    for (int j = n - 1; j >= 0; j--)
      p[i - j] = i;
}
