// Built for plain x86-64, new code uses AVX2 where the processor has it. The bits are the same on all.
// RUN: clang -O3 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O3 -Rpass=myAnalysis %s 2>&1 | FileCheck %s
// RUN: llvm-objdump -d --disassemble-symbols=product.nest %t.o | FileCheck %s --check-prefix=WIDE --implicit-check-not=vfm
// RUN: llvm-objdump -d --disassemble-symbols=product,main %t.o | not grep -e ymm -e vmov
// RUN: clang %t.o -o %t && %t | diff %t.expected -
// WIDE: vmulpd {{.*}}ymm

// Only a processor with AVX2, under a system that saves its registers, runs it.
// RUN: qemu-x86_64 -cpu max -d in_asm -D %t.log %t | diff %t.expected - && grep product.nest %t.log
// RUN: qemu-x86_64 -cpu max,-avx2 -d in_asm -D %t.log %t | diff %t.expected - && not grep product.nest %t.log
// RUN: qemu-x86_64 -cpu max,-xsave -d in_asm -D %t.log %t | diff %t.expected - && not grep product.nest %t.log
// RUN: qemu-x86_64 -cpu qemu64 -d in_asm -D %t.log %t | diff %t.expected - && not grep product.nest %t.log

// With each of these, new code keeps to the target.
// RUN: %clang -O3 -mno-avx %s && llvm-objdump -d %t.o | FileCheck %s --check-prefix=NARROW --implicit-check-not=cpuid --implicit-check-not=ymm
// RUN: %clang -O3 -ffreestanding %s && llvm-objdump -d %t.o | FileCheck %s --check-prefix=NARROW --implicit-check-not=cpuid --implicit-check-not=ymm
// RUN: %clang -O3 -mllvm -myanalysis-dispatch=off %s && llvm-objdump -d %t.o | FileCheck %s --check-prefix=NARROW --implicit-check-not=cpuid --implicit-check-not=ymm
// NARROW: <product.nest>:

// A target that has AVX2 asks nothing, whatever a pasted plan says.
// RUN: %clang -O3 -mavx2 %s && llvm-objdump -d %t.o | not grep cpuid

// Other ways to compile it.
// RUN: %clang -O3 -masm=intel -fno-integrated-as %s && clang %t.o -o %t && %t | diff %t.expected -
// RUN: %clang -O3 -flto %s && clang -O3 -flto -fuse-ld=lld %t.o -o %t && %t | diff %t.expected -
// RUN: %clang -O3 -fPIC -flto=thin %s && clang -O3 -flto=thin -fuse-ld=lld %t.o -o %t && %t | diff %t.expected -
#include "../directives/Inputs/show.h"

KERNEL void product(int n, double *c, const double *a, const double *b) {
  // CHECK: dispatch.c:[[@LINE+2]]:3: remark: optimised this nest
  // CHECK: when cpu(avx2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// A function for AVX2 would look for `step` in other registers.
typedef double Four __attribute__((vector_size(32), aligned(8)));
KERNEL void wide(int n, Four *grid, const Four *first) {
  Four step = *first;
  // CHECK: dispatch.c:[[@LINE+2]]:{{.*}} applied 'interchange'
#pragma xTool when cpu(avx2)
#pragma xTool interchange
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      grid[r * n + c] += step;
}

#if __clang_major__ >= 15
// So too for this, which has only 4 bytes in memory.
typedef _Bool Flags __attribute__((ext_vector_type(32)));
#else
typedef unsigned Flags;
#endif
KERNEL void flags(int n, Flags *grid, const Flags *first) {
  Flags flip = *first;
#pragma xTool when cpu(avx2)
#pragma xTool interchange
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      grid[r * n + c] ^= flip;
}

void mixed(int n, double grid[n][n]) {
  // CHECK: either all plans of a nest must say 'cpu(avx2)', or none
#pragma xTool when cpu(avx2) trips(9,9)
#pragma xTool interchange
#pragma xTool when trips(2,2)
#pragma xTool reverse
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      grid[r][c] += 1;
}

unsigned bits[900] = {0x9e3779b9};
double x[80 * 80], y[80 * 80], z[80 * 80];

int main(void) {
  FILL(x);
  FILL(y);
  FILL(z);
  product(77, x, y, z);
  product(40, y, x, z);
  wide(30, (Four *)z, (Four *)x);
  flags(29, (Flags *)bits + 1, (Flags *)bits);
  printf("%x\n", bits[500]);
  SHOW(x);
  SHOW(y);
  SHOW(z);
}
