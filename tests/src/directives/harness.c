/* Runs each kernel on all the inputs and prints a hash of what it leaves, or the signal that
   stopped it. With an argument, it prints a hash for each input. It follows prelude.h. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

enum {
  AREA = SIDE * SIDE,
  ROW = SIDE - 1,
  /* Room before the first pointer, for negative strides and shifts. */
  MARGIN = 256,
  HEAP = MARGIN + 3 * AREA,
  /* Stands for an offset: the pointer is to a global array. */
  GLOBAL = -9999,
};

static const struct input {
  long n, m, stride, p, q, r;
} inputs[] = {
#define APART 0, AREA, 2 * AREA
    {11, 13, ROW, APART},     {13, 7, ROW, APART},
    {8, 12, ROW, APART},      {0, 5, ROW, APART},
    {5, 0, ROW, APART},       {1, 1, ROW, APART},
    {2, 3, ROW, APART},       {3, 1, ROW, APART},
    {-1, 6, ROW, APART},      {6, -3, ROW, APART},
    {7, 7, 7, APART},         {7, 9, 9, APART},
    {9, 7, 6, APART},         {7, 6, 1, APART},
    {6, 7, 0, APART},         {7, 5, -3, APART},
    {7, 9, ROW, 0, 0, 0},     {9, 7, ROW, 0, 1, AREA},
    {7, 9, ROW, 0, -1, AREA}, {9, 7, ROW, 0, AREA, ROW + 1},
    {7, 7, ROW, 0, AREA, -ROW}, {7, 6, ROW, 0, AREA, AREA + 2},
    {7, 7, 7, 0, 48, -48},    {6, 6, ROW, 0, 5, -5},
    {7, 9, SIDE, GLOBAL, GLOBAL, GLOBAL},
};

int table[SIDE];

/* Floating values start positive and kernels only add and multiply, so there is no NaN. */
#define DEFINE(T)                                                                                  \
  T A_##T[SIDE][SIDE], B_##T[SIDE][SIDE], C_##T[SIDE][SIDE];                                       \
  static T heap_##T[HEAP], fresh_##T[HEAP + 3], result_##T;                                        \
  static void prepare_##T(void) {                                                                  \
    for (unsigned long at = 0, random = 1; at < HEAP + 3; at++) {                                  \
      random = random * 6364136223846793005 + 1442695040888963407;                                 \
      fresh_##T[at] = (T)0.5 > 0 ? (T)(0.5 + (random >> 40) / 16777259.0) : (T)(random >> 24);     \
    }                                                                                              \
  }
ELEMENTS(DEFINE)

#define DESCRIBE(T) {sizeof(T), (char *)heap_##T, (char *)fresh_##T, &result_##T, {A_##T, B_##T, C_##T}},
static const struct memory {
  long size;
  char *heap, *fresh;
  void *result, *globals[3];
} memories[] = {ELEMENTS(DESCRIBE)};

static unsigned long mix(unsigned long hash, unsigned long word) {
  return (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
}

/* Only the words that changed count, which keeps it quick. */
static unsigned long stir(unsigned long hash, const char *memory, const char *fresh, long bytes) {
  for (long block = 0; block < bytes; block += 256) {
    long length = bytes - block < 256 ? bytes - block : 256;
    if (!memcmp(memory + block, fresh + block, length))
      continue;
    for (long at = block; at < block + length; at += 8) {
      unsigned long word;
      memcpy(&word, memory + at, 8);
      hash = mix(hash + at, word);
    }
  }
  return mix(hash, 1);
}

static void *pointer(const struct memory *memory, long offset, int global) {
  return offset == GLOBAL ? memory->globals[global] : memory->heap + (MARGIN + offset) * memory->size;
}

static unsigned long run(const struct kernel *kernel, const struct input *input) {
  const struct memory *memory = &memories[kernel->element];
  long size = memory->size;
  memcpy(memory->heap, memory->fresh, HEAP * size);
  for (int global = 0; global < 3; global++)
    memcpy(memory->globals[global], memory->fresh + (global + 1) * size, AREA * size);
  kernel->run(&(struct call){input->n, input->m, input->stride, pointer(memory, input->p, 1),
                             pointer(memory, input->q, 0), pointer(memory, input->r, 0),
                             memory->result});
  unsigned long hash = 0;
  memcpy(&hash, memory->result, size);
  hash = stir(hash, memory->heap, memory->fresh, HEAP * size);
  for (int global = 0; global < 3; global++)
    hash = stir(hash, memory->globals[global], memory->fresh + (global + 1) * size, AREA * size);
  return hash;
}

static int takes(const struct kernel *kernel, const struct input *input) {
  int is_negative = input->n < 0 || input->m < 0 || input->stride < 0;
  return (kernel->takes_negative_sizes || !is_negative) &&
         (kernel->takes_short_strides || input->stride >= ROW);
}

static sigjmp_buf escape;
static volatile sig_atomic_t caught;

static void on_signal(int signal) {
  caught = signal;
  siglongjmp(escape, 1);
}

static void check(const struct kernel *kernel, int is_verbose) {
  if (sigsetjmp(escape, 1)) {
    printf("%s\n", strsignal(caught));
    return;
  }
  /* In processor time, so that a busy machine does not look like an endless loop. */
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = 2}, NULL);
  unsigned long all = 0;
  for (size_t at = 0; at < sizeof inputs / sizeof *inputs; at++) {
    const struct input *input = &inputs[at];
    if (!takes(kernel, input))
      continue;
    unsigned long hash = run(kernel, input);
    if (is_verbose)
      printf("n=%ld m=%ld stride=%ld p=%ld q=%ld r=%ld: %016lx\n", input->n, input->m,
             input->stride, input->p, input->q, input->r, hash);
    all = mix(all, hash);
  }
  printf("0x%016lx\n", all);
}

int main(int count, char **arguments) {
  (void)arguments;
#define PREPARE(T) prepare_##T();
  ELEMENTS(PREPARE)
  for (int at = 0; at < SIDE; at++)
    table[at] = at * at * 3 % 11;
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM};
  for (size_t at = 0; at < sizeof signals / sizeof *signals; at++)
    signal(signals[at], on_signal);
  for (const struct kernel *kernel = kernels; kernel->run; kernel++)
    check(kernel, count > 1);
}
