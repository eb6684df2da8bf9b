// LoopSimplify makes two nested loops of one that 'continue' repeats. The verdict is about the one.
// RUN: %clang -O2 -g %listen %s 2>&1 | FileCheck %s --implicit-check-not=remark

void skipping(unsigned *p, unsigned long n) {
  unsigned long i = n;
  // CHECK: :[[@LINE+1]]:3: remark: parallel
  while (i-- > 2) {
    if (p[i] & 2)
      continue;
    p[i] *= 3;
  }
}

unsigned summing(const unsigned *p, unsigned long n) {
  unsigned total = 1;
  // CHECK: :[[@LINE+1]]:3: remark: parallel but for a reduction
  for (unsigned long i = n; i-- > 2;) {
    if (p[i] & 2)
      continue;
    total += p[i] / 7 + p[i + i];
  }
  return total;
}
