// In C a store gives allocated memory a new type, so types alone do not part these accesses.
// RUN: clang -w -O0 %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform -O3 -g %s && %t | diff %t.expected -
// RUN: %to-ir -DUNMARKED %s | %opt-typed -passes='%canonical,print<myAnalysis;filter=shrink>' -disable-output 2>&1 | FileCheck %s --check-prefix=PAIRS
// RUN: %clang -O2 -g -DUNMARKED %listen %s 2>&1 | FileCheck %s
#include "../directives/Inputs/show.h"
#include <stdlib.h>

#ifdef UNMARKED
#define REVERSE
#else
#define REVERSE _Pragma("xTool reverse")
#endif

// PAIRS: Src: {{.*}} load double{{.*}} Dst: store float
// PAIRS-NEXT: da analyze - anti
KERNEL void shrink(void *buffer, long n) {
  const double *wide = buffer;
  float *narrow = buffer;
  REVERSE // expected-warning {{it would change the result}}
  // CHECK: types.c:[[@LINE+1]]:3: remark: carried:
  for (long i = 0; i < n; i++)
    narrow[i] = wide[i];
}

KERNEL void convert(float *narrow, const double *wide, long n) {
  REVERSE // expected-remark {{behind a run-time check that 'narrow' and 'wide' do not overlap}}
  for (long i = 0; i < n; i++)
    narrow[i] = wide[i];
}

// The stride is loaded only under a test, so the two cannot be checked, and may be one buffer.
void unchecked(float *narrow, const double *wide, const long *stride, long n) {
  REVERSE // expected-warning {{may change '*stride'}}
  for (long i = 1; i < n; i++)
    if (i % 3)
      narrow[i * *stride] = wide[i];
}

KERNEL void read_once(float *out, const int *first, const float *restrict table, int n) {
  REVERSE // expected-remark {{applied}}
  for (int i = 0; i < n; i++)
    out[i] = i == 0 ? table[*first] : 0;
}

void gathered(float *out, const double *in, const int *restrict index, int n) {
  REVERSE // expected-warning {{cannot be checked before the nest}}
  for (int i = 0; i < n; i++)
    out[i] = in[index[i]];
}

struct Samples {
  short raw[500];
  float scaled[500];
  int count;
};

KERNEL void members(struct Samples *samples) {
  REVERSE // expected-remark {{applied}}
  // CHECK: types.c:[[@LINE+1]]:3: remark: parallel
  for (int i = 0; i < samples->count; i++)
    samples->raw[i] = samples->scaled[i];
}

struct Samples samples = {.count = 500};

int main(void) {
  for (int way = 0; way < 2; way++) {
    double(*buffer)[500] = malloc(sizeof *buffer);
    FILL(*buffer);
    way ? shrink(buffer, 500) : convert((float *)buffer, *buffer, 500);
    SHOW(*buffer);
  }
  float(*out)[500] = malloc(sizeof *out), table[] = {1, 2, 3};
  ((int *)out)[5] = 2;
  read_once(*out, (int *)out + 5, table, 500);
  SHOW(*out);
  FILL(samples.scaled);
  members(&samples);
  SHOW(samples.raw);
}
