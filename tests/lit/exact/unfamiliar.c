// Functions and instructions that new code could get wrong.
// RUN: %clang -O3 -Xclang -verify -Rpass=myAnalysis %s

int cells[1000];

void other_segment(int *to, const int __seg_gs *from, int n) {
#pragma xTool reverse // expected-warning {{is in another address space}}
  for (int i = 0; i < n; i++)
    to[i] = from[i + 1];
}

__attribute__((const, convergent)) int vote(int);

void in_step(void) {
#pragma xTool reverse // expected-warning {{cannot be moved to another function}}
  for (int i = 0; i < 1000; i++)
    cells[i] = vote(i);
}

void with_assembly(void) {
#pragma xTool reverse // expected-warning {{could not prove it safe}}
  for (int i = 0; i < 1000; i++) {
    int place;
    __asm__("lea (%%rsp), %0" : "=r"(place) : "r"(i));
    cells[i] = place;
  }
}

__attribute__((preserve_most)) void saves_registers(void) {
#pragma xTool reverse // expected-warning {{is not called in the ordinary way}}
  for (int i = 0; i < 1000; i++)
    cells[i] += i;
}

__attribute__((const)) int weight(int);

void ordinary(void) {
#pragma xTool reverse // expected-remark {{applied}}
  for (int i = 0; i < 1000; i++)
    cells[i] = weight(i) + __builtin_popcount(i);
}
