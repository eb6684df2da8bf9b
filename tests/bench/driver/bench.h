// How a kernel gets its data and its timing. driver.c has the other side.
//
//   BENCH(name, 40, 300, 1000) {            // its sizes, which arrive as n
//     double *a = doubles(n * n);
//     TIME(name(a, n));
//   }

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void enrol(const char *name, const char *sizes, void (*run)(int));
// These are filled with repeatable values, and hashed after the first call.
double *doubles(size_t count);
float *floats(size_t count);
int *ints(size_t count);
short *shorts(size_t count);
unsigned char *bytes(size_t count);
// The same for memory of the kernel's own.
void watch_doubles(double *memory, size_t count);
void watch_floats(float *memory, size_t count);
void watch_ints(int *memory, size_t count);
// How many calls to make before the clock is read again, or 0 at the end.
long next_batch(void);

#ifdef __cplusplus
}
#endif

#define KERNEL __attribute__((noinline))
#define TIME(call)                                                             \
  for (long calls; (calls = next_batch());)                                    \
    while (calls--) {                                                          \
      call;                                                                    \
      __asm__ volatile("" ::: "memory");                                       \
    }
#define BENCH(name, ...) BENCH_AT(name, __VA_ARGS__)
#define BENCH_AT(name, ...)                                                    \
  static void run_##name(int n);                                               \
  __attribute__((constructor)) static void enrol_##name(void) {                \
    enrol(#name, #__VA_ARGS__, run_##name);                                    \
  }                                                                            \
  static void run_##name(int n)
