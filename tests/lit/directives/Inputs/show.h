// Repeatable data, and a hash of what a kernel makes of it.
#include <stdio.h>

#define KERNEL __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FILL(array)                                                            \
  for (unsigned at = 0; at < COUNT(array); at++)                               \
  (array)[at] = (at * at + __LINE__) % 61 / 4.0 + 1
#define SHOW(array) show(__LINE__, array, sizeof(array))

KERNEL static void show(int line, const void *memory, unsigned long bytes) {
  unsigned hash = 0;
  for (unsigned long at = 0; at < bytes; at++)
    hash = hash * 16777619 + ((const unsigned char *)memory)[at];
  printf("%d: %08x\n", line, hash);
}
