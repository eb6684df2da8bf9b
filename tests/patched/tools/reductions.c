// Interchange reorders a reduction only if that cannot change it. Few passes run first, as
// instcombine hides some of these shapes.
// RUN: clang -O1 -Xclang -disable-llvm-passes -gline-tables-only -emit-llvm -c %s -o - \
// RUN:   | opt -passes='sroa,early-cse,simplifycfg,loop(loop-rotate),instsimplify,simplifycfg,loop(loop-interchange)' \
// RUN:     -pass-remarks=loop-interchange -disable-output 2>&1 | FileCheck %s --implicit-check-not=remark

unsigned long U[48][48];
float F[48][48];

#define REDUCE(name, type, ...)                \
  type name(type t) {                          \
    for (unsigned long c = 0; c < 40; c++)     \
      for (unsigned long r = 0; r < 40; r++) { \
        unsigned long u = U[r][c];             \
        float f = F[r][c];                     \
        __VA_ARGS__;                           \
      }                                        \
    return t;                                  \
  }

REDUCE(last_by_integer, unsigned long, t = u > 4 ? c : t)
REDUCE(last_by_float, unsigned long, t = f > 4 ? c : t)
REDUCE(restarted_sum, unsigned long, unsigned long sum = r + t; t = u > 4 ? sum : r)
REDUCE(strict_sum, float, t += f)
REDUCE(strict_product, float, t *= f)
REDUCE(strict_multiply_add, float, t += f * f)

// CHECK: remark: {{.*}}reductions.c:[[@LINE+1]]:1: Loop interchanged
REDUCE(sum, unsigned long, t += u)
// CHECK: remark: {{.*}}reductions.c:[[@LINE+1]]:1: Loop interchanged
REDUCE(parity, unsigned long, t ^= u)
// CHECK: remark: {{.*}}reductions.c:[[@LINE+1]]:1: Loop interchanged
REDUCE(greatest, unsigned long, t = t > u ? t : u)
