/* Makes the calls that standard input lists, and prints a line for each: a hash
   of what it left, whether new loops ran, and the bytes of stack that it took;
   or else the signal that stopped it. It follows prelude.h and breakpoints.c,
   and mod.rs writes its input. */
#include <setjmp.h>
#include <sys/time.h>

enum {
  PARAMETERS = 9,
  ARRAYS = 3,
  PAGE = 4096,
  AREA_BYTES = 8 << 20,
  TABLE = 1 << 18,
  /* Prime, so that no two rows are alike. */
  PATTERN = 8191,
  PAINTED_BYTES = 128 << 10,
  PAINT = 0xa5,
};

/* For one call. AArch64 is emulated. */
#ifdef __aarch64__
enum { MOST_SECONDS = 20 };
#else
enum { MOST_SECONDS = 2 };
#endif

typedef void Kernel(const long *parameters, void *p, void *q, void *r,
                    void *results);

static struct {
  char symbol[32];
  int element;
  long parameters[PARAMETERS];
  /* In bytes from the start of an area: where the pointer is, and what is
   * filled and hashed. */
  struct array {
    int area;
    long origin, first, length;
  } arrays[ARRAYS];
} call;

int table[TABLE];
void *volatile label;

#define DEFINE(T)                                                              \
  _Alignas(64) T A_##T[ROWS][COLUMNS], B_##T[ROWS][COLUMNS],                   \
      C_##T[ROWS][COLUMNS];                                                    \
  static T pattern_##T[PATTERN + ARRAYS];                                      \
  static void prepare_##T(void) {                                              \
    for (Wide at = 0, random = 1; at < PATTERN + ARRAYS; at++) {               \
      random = random * 6364136223846793005 + 1442695040888963407;             \
      pattern_##T[at] = (T)0.5 > 0 ? (T)(0.5 + (random >> 40) / 16777259.0)    \
                                   : (T)(random >> 24);                        \
    }                                                                          \
  }                                                                            \
  /* LLVM leaves the sign and payload of a NaN open. */                        \
  static void canonicalise_##T(void *memory, long bytes) {                     \
    T *values = memory;                                                        \
    for (long at = 0; (T)0.5 > 0 && at < bytes / (long)sizeof(T); at++)        \
      values[at] = values[at] != values[at] ? (T)123 : values[at];             \
  }
ELEMENTS(DEFINE)

#define DESCRIBE(T)                                                            \
  {sizeof(T), (char *)pattern_##T, canonicalise_##T, {A_##T, B_##T, C_##T}},
static const struct element {
  long size;
  char *pattern;
  void (*canonicalise)(void *, long);
  void *globals[ARRAYS];
} elements[] = {ELEMENTS(DESCRIBE)};

/* Each has a guard page at both ends. The global arrays are numbered after
 * them. */
static char *areas[ARRAYS];

static char *area_of(const struct array *array) {
  return array->area < ARRAYS
             ? areas[array->area]
             : elements[call.element].globals[array->area - ARRAYS];
}

static Wide mix(Wide hash, Wide word) {
  return (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
}

/* Lengths are multiples of 32, and four chains keep the multiplier busy. */
static Wide hash_arrays(void) {
  Wide chains[4] = {0}, words[4];
  for (const struct array *array = call.arrays; array < call.arrays + ARRAYS;
       array++) {
    const char *first = area_of(array) + array->first;
    for (long at = 0; at < array->length; at += sizeof words) {
      memcpy(words, first + at, sizeof words);
      for (int chain = 0; chain < 4; chain++)
        chains[chain] = mix(chains[chain], words[chain]);
    }
  }
  return mix(mix(mix(mix(1, chains[0]), chains[1]), chains[2]), chains[3]);
}

static Wide notes;

void note(long value) { notes = mix(notes + 1, value); }

void note_bytes(const char *bytes, int count) {
  /* Bytes in the frame of a function that has returned do not survive this. */
  volatile char frame[1024];
  for (size_t at = 0; at < sizeof frame; at++)
    frame[at] = 0;
  for (int at = 0; bytes && at < count; at++)
    note(bytes[at]);
}

/* Addresses differ between two programs, and names do not. */
void note_caller(void *return_address) {
  for (const char *name = function_at(return_address); *name; name++)
    note(*name);
}

static void fill_arrays(void) {
  const struct element *element = &elements[call.element];
  long period = PATTERN * element->size;
  for (int index = 0; index < ARRAYS; index++) {
    const struct array *array = &call.arrays[index];
    for (long at = 0; at < array->length; at += period)
      memcpy(area_of(array) + array->first + at,
             element->pattern + index * element->size,
             array->length - at < period ? array->length - at : period);
  }
}

/* Returns how much of the stack the kernel wrote to. */
__attribute__((noinline)) static long call_on_painted_stack(Kernel *kernel,
                                                            void *results) {
  void *pointers[ARRAYS];
  for (int index = 0; index < ARRAYS; index++)
    pointers[index] = area_of(&call.arrays[index]) + call.arrays[index].origin;
  /* The gap is for this frame and that of memset. */
  char *top = (char *)__builtin_frame_address(0) - 256,
       *deepest = top - PAINTED_BYTES;
  memset(deepest, PAINT, PAINTED_BYTES);
  kernel(call.parameters, pointers[0], pointers[1], pointers[2], results);
  while (deepest < top &&
         *(volatile Wide *)deepest == PAINT * 0x0101010101010101ull)
    deepest += sizeof(Wide);
  return top - deepest;
}

static sigjmp_buf escape;

static void on_fault(int signal) { siglongjmp(escape, signal); }

static void make_call(void) {
  Kernel *kernel = (Kernel *)function_named(call.symbol);
  const struct element *element = &elements[call.element];
  int signal = sigsetjmp(escape, 0);
  if (signal) {
    printf("%s\n", strsignal(signal));
    return;
  }
  /* In processor time, so that a busy machine does not look like an endless
   * loop. */
  setitimer(ITIMER_VIRTUAL,
            &(struct itimerval){.it_value.tv_sec = MOST_SECONDS}, NULL);
  fill_arrays();
  notes = 0;
  watch_new_functions();
  static Wide results[2];
  memset(results, 0, sizeof results);
  long stack_bytes = call_on_painted_stack(kernel, results);
  element->canonicalise(results, sizeof results);
  for (const struct array *array = call.arrays; array < call.arrays + ARRAYS;
       array++)
    element->canonicalise(area_of(array) + array->first, array->length);
  Wide hash = mix(mix(mix(hash_arrays(), results[0]), results[1]), notes);
  printf("0x%016llx %d %ld\n", hash, new_loops_ran, stack_bytes);
}

static int read_call(void) {
  int fields = scanf("%31s %d", call.symbol, &call.element);
  for (int at = 0; at < PARAMETERS; at++)
    fields += scanf("%ld", &call.parameters[at]);
  for (struct array *array = call.arrays; array < call.arrays + ARRAYS; array++)
    fields += scanf("%d %ld %ld %ld", &array->area, &array->origin,
                    &array->first, &array->length);
  return fields == 2 + PARAMETERS + 4 * ARRAYS;
}

int main(void) {
#define PREPARE(T) prepare_##T();
  ELEMENTS(PREPARE)
  for (int at = 0; at < TABLE; at++)
    table[at] = at % 11 * (at % 13) % 11;
  for (int index = 0; index < ARRAYS; index++) {
    char *pages = mmap(NULL, AREA_BYTES + 2 * PAGE, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    areas[index] = pages + PAGE;
    require(!mprotect(areas[index], AREA_BYTES, PROT_READ | PROT_WRITE),
            "an area");
  }
  static char signal_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack},
              NULL);
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGVTALRM};
  struct sigaction action = {.sa_handler = on_fault,
                             .sa_flags = SA_ONSTACK | SA_NODEFER};
  for (size_t at = 0; at < sizeof faults / sizeof *faults; at++)
    sigaction(faults[at], &action, NULL);
  plant_breakpoints();
  while (read_call())
    make_call();
}
