// Textbook products, in each orientation and loop order. With -DLIBRARY, OpenBLAS does the same work.
#include "dense.h"

#define FOR(i) for (int i = 0; i < n; i++)

#ifdef LIBRARY
#define PRODUCT(name, type, array, gemm, across_a, across_b, beta, loops)                          \
  BENCH(name, SIZES) {                                                                             \
    type *c = array(n * n), *a = array(n * n), *b = array(n * n);                                  \
    TIME(gemm(CblasRowMajor, across_a ? CblasTrans : CblasNoTrans,                                 \
              across_b ? CblasTrans : CblasNoTrans, n, n, n, 1, a, n, b, n, beta, c, n));          \
  }
#else
#define PRODUCT(name, type, array, gemm, across_a, across_b, beta, loops)                          \
  KERNEL void name(int n, type *c, const type *a, const type *b) {                                 \
    typedef type number;                                                                           \
    loops                                                                                          \
  }                                                                                                \
  BENCH(name, SIZES) {                                                                             \
    type *c = array(n * n), *a = array(n * n), *b = array(n * n);                                  \
    TIME(name(n, c, a, b));                                                                        \
  }
#endif

#define BOTH(name, across_a, across_b, beta, loops)                                                \
  PRODUCT(product_##name##_double, double, doubles, cblas_dgemm, across_a, across_b, beta, loops)  \
  PRODUCT(product_##name##_float, float, floats, cblas_sgemm, across_a, across_b, beta, loops)

#define SUMS(term)                                                                                 \
  FOR(i) FOR(j) {                                                                                  \
    number sum = 0;                                                                                \
    FOR(k) sum += term;                                                                            \
    c[i * n + j] = sum;                                                                            \
  }
BOTH(nn, 0, 0, 0, SUMS(a[i * n + k] * b[k * n + j]))
BOTH(nt, 0, 1, 0, SUMS(a[i * n + k] * b[j * n + k]))
BOTH(tn, 1, 0, 0, SUMS(a[k * n + i] * b[k * n + j]))
BOTH(tt, 1, 1, 0, SUMS(a[k * n + i] * b[j * n + k]))

#define UPDATE c[i * n + j] += a[i * n + k] * b[k * n + j];
BOTH(ijk, 0, 0, 1, FOR(i) FOR(j) FOR(k) UPDATE)
BOTH(ikj, 0, 0, 1, FOR(i) FOR(k) FOR(j) UPDATE)
BOTH(jik, 0, 0, 1, FOR(j) FOR(i) FOR(k) UPDATE)
BOTH(jki, 0, 0, 1, FOR(j) FOR(k) FOR(i) UPDATE)
BOTH(kij, 0, 0, 1, FOR(k) FOR(i) FOR(j) UPDATE)
BOTH(kji, 0, 0, 1, FOR(k) FOR(j) FOR(i) UPDATE)
