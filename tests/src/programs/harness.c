int printf(const char *, ...);
void *memset(void *, int, __SIZE_TYPE__);

unsigned A[80][80], B[80][80], C[28][28][28], v[80], heap[2 * 80 * 80], total;

__attribute__((noinline, optnone)) static unsigned bits(float value) {
  return (union { float value; unsigned bits; }){value}.bits;
}

typedef void Kernel(int n, int m, unsigned *p, unsigned *q);

__attribute__((noinline, optnone)) static unsigned stir(void *memory, unsigned long bytes,
                                                        unsigned hash, int refill) {
  for (unsigned *word = memory; bytes; bytes -= 4, word++) {
    hash = (hash ^ *word) * 16777619 + (hash >> 13);
    if (refill)
      *word = bytes * 2654435761u >> 3;
  }
  return hash;
}

/* Runs a kernel on empty, tiny and full sizes, and prints a hash of all that it leaves. */
__attribute__((noinline, optnone)) static void check(Kernel *kernel, int may_overlap) {
  static const int sizes[][2] = {{0, 5}, {3, -1}, {1, 1}, {5, 2}, {20, 19}};
  unsigned hash = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (int run = 0; pass && run < 5; run++)
      kernel(sizes[run][0], sizes[run][1], heap, heap + (may_overlap ? 79 : 80 * 80));
    hash = stir(A, sizeof A, 1, !pass) + stir(B, sizeof B, 2, !pass) + stir(C, sizeof C, 3, !pass) +
           stir(v, sizeof v, 4, !pass) + stir(heap, sizeof heap, 5, !pass) + stir(&total, 4, 6, !pass);
  }
  printf("%08x\n", hash);
}

