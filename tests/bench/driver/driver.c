// With no arguments, lists the kernels and their sizes. With a name and a size,
// prints the least CPU seconds of one call, and a hash and the sum of the first
// call's data.

#include "bench.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_KERNELS = 100, MOST_ARRAYS = 16 };
static const double SHORTEST_BATCH = 0.001, WHOLE_RUN = 0.03;

static struct {
  const char *name, *sizes;
  void (*run)(int);
} kernels[MOST_KERNELS];
static struct {
  const unsigned char *start;
  size_t bytes;
  double (*sum)(const void *start, size_t bytes);
} arrays[MOST_ARRAYS];
static int kernel_count, array_count;
static uint64_t hash, state = 1;
static double least = 1e9, sum;

void enrol(const char *name, const char *sizes, void (*run)(int)) {
  kernels[kernel_count].name = name;
  kernels[kernel_count].sizes = sizes;
  kernels[kernel_count++].run = run;
}

static unsigned next_random(void) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 48;
}

#define ARRAYS(name, type, value)                                              \
  static double sum_##name(const void *start, size_t bytes) {                  \
    double total = 0;                                                          \
    for (size_t at = 0; at < bytes / sizeof(type); at++)                       \
      total += ((const type *)start)[at];                                      \
    return total;                                                              \
  }                                                                            \
  void watch_##name(type *memory, size_t count) {                              \
    for (size_t at = 0; at < count; at++)                                      \
      memory[at] = value;                                                      \
    arrays[array_count].start = (const unsigned char *)memory;                 \
    arrays[array_count].sum = sum_##name;                                      \
    arrays[array_count++].bytes = count * sizeof(type);                        \
  }                                                                            \
  type *name(size_t count) {                                                   \
    type *memory = malloc(count * sizeof(type));                               \
    watch_##name(memory, count);                                               \
    return memory;                                                             \
  }
ARRAYS(doubles, double, next_random() / 65537.0 + 0.1)
ARRAYS(floats, float, next_random() / 65537.0F + 0.1F)
ARRAYS(ints, int, next_random() % 100)
ARRAYS(shorts, short, next_random() % 100)
ARRAYS(bytes, unsigned char, next_random() % 256)

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

long next_batch(void) {
  static double started, spent;
  static long calls;
  if (calls) {
    double seconds = now() - started;
    for (int array = 0; array < array_count && !spent; array++) {
      sum += arrays[array].sum(arrays[array].start, arrays[array].bytes);
      for (size_t at = 0; at < arrays[array].bytes; at++)
        hash = (hash ^ arrays[array].start[at]) * 1099511628211U;
    }
    spent += seconds;
    if (seconds < SHORTEST_BATCH)
      calls *= 2;
    else if (seconds / calls < least)
      least = seconds / calls;
  }
  calls += !calls;
  started = now();
  return spent < WHOLE_RUN ? calls : 0;
}

int main(int count, char **arguments) {
  for (int at = 0; at < kernel_count; at++) {
    if (count < 3) {
      printf("%s, %s\n", kernels[at].name, kernels[at].sizes);
    } else if (!strcmp(arguments[1], kernels[at].name)) {
      kernels[at].run(atoi(arguments[2]));
      printf("%g %llx %.17g\n", least, (unsigned long long)hash, sum);
    }
  }
}
