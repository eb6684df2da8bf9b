// A nest's function has the section, the comdat and the processor of each caller, and no attribute
// that says how its caller is entered.
// RUN: %clang -O3 -S -emit-llvm %s && FileCheck %s < %t.o
// RUN: FileCheck %s --check-prefix=ATTRIBUTES < %t.o
// RUN: %clang -O3 -S -emit-llvm -Xclang -fmerge-functions %s && grep "define.*shared.*nest" %t.o | count 2
// RUN: %clang -O3 -S -emit-llvm --target=x86_64-pc-windows-msvc -DWINDOWS %s && FileCheck %s --check-prefix=FUNCLET < %t.o
// RUN: %clang -O3 --target=x86_64-pc-windows-msvc -DWINDOWS %s && llvm-objdump -dr %t.o | not grep 'int3\|ud2\|__chkstk'

#define DOUBLE_COLUMNS                                                         \
  for (int c = 0; c < n; c++)                                                  \
    for (int r = 0; r < n; r++)                                                \
  cells[r * n + c] *= 2

extern "C" {
#ifndef WINDOWS
// CHECK-DAG: define internal {{.*}} @in_ram.nest({{.*}} section ".fast"
__attribute__((section(".fast"))) void in_ram(int *cells, int n) { DOUBLE_COLUMNS; }

// CHECK-DAG: define internal {{.*}} @shared.nest({{.*}} comdat($shared)
inline void shared(int *cells, int n) { DOUBLE_COLUMNS; }
inline void shared_too(int *cells, int n) { DOUBLE_COLUMNS; }
auto address = shared, other = shared_too;

// CHECK-DAG: define internal {{.*}} @{{.*}}helper{{.*}}.nest{{.*}} section ".first"
// CHECK-DAG: define internal {{.*}} @{{.*}}helper{{.*}}.nest{{.*}} section ".second"
static inline void helper(int *cells, int n) { DOUBLE_COLUMNS; }
__attribute__((section(".first"))) void first(int *cells, int n) { helper(cells, n); }
__attribute__((section(".second"), target("avx2"))) void second(int *cells, int n) { helper(cells, n); }

// ATTRIBUTES: define internal {{.*}} @hooked.nest({{.*}} #[[SET:[0-9]+]]
// ATTRIBUTES: attributes #[[SET]] =
// ATTRIBUTES-NOT: patchable
// ATTRIBUTES-SAME: "xTool.nest"
__attribute__((patchable_function_entry(8))) void hooked(int *cells, int n) { DOUBLE_COLUMNS; }
#else
// FUNCLET: call {{.*}} @recover.nest({{.*}} [ "funclet"
void recover(void (*attempt)(), int *cells, int n) {
  try {
    attempt();
  } catch (...) {
    DOUBLE_COLUMNS;
  }
}
#endif
}
