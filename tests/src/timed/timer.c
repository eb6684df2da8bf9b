/* Times versions of one kernel on the same arrays. It follows breakpoints.c,
   and timer.rs writes its arguments:

     timer MILLISECONDS FUNCTION,... INTEGER,... ARRAY...

   It prints the seconds of a cycle, and whether all numbers stayed normal. Then
   for each function it prints the least seconds of a call, a hash of its
   results, and whether new loops ran. */
#include <fenv.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

enum {
  MOST = 32,
  PAGE = 4096,
  /* Prime, so that no two rows are alike, and too long for a branch predictor
     to learn. */
  PERIOD = 65521,
  LEAST_ROUNDS = 2,
  /* A case that overruns by so many seconds is in an endless loop. */
  PATIENCE = 120,
  ABNORMAL = FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW | FE_DIVBYZERO,
};

/* Long beside a look at the clock, and short beside the time between
 * interrupts. */
static const double SAMPLE_SECONDS = 1e-4;

static struct version {
  void (*call)(const long *integers, void **arrays);
  long calls;
  double seconds;
  unsigned long long hash;
  int ran_new_loops;
} versions[MOST], *versions_end = versions;

static struct array {
  int is_float, is_written;
  long size, count, offset;
  /* This share of the numbers is between `low` and `high`, and the others are
   * 0. */
  double density, low, high;
  /* The distance between ones, if it has any. */
  long diagonal;
} arrays[MOST];

static int array_count, is_normal = 1;
static void *pointers[MOST];
static long integers[MOST];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static double uniform(unsigned long long *state) {
  *state = *state * 6364136223846793005 + 1442695040888963407;
  return (long)(*state >> 11) * 0x1p-53;
}

static void put(int index, long at, double number) {
  const struct array *array = &arrays[index];
  if (array->is_float && array->size == sizeof(float))
    ((float *)pointers[index])[at] = number;
  else if (array->is_float)
    ((double *)pointers[index])[at] = number;
  else
    memcpy((char *)pointers[index] + at * array->size, &(long){number},
           array->size);
}

static void fill(int index) {
  const struct array *array = &arrays[index];
  unsigned long long state = index + 1;
  for (long at = 0; at < array->count && at < PERIOD; at++) {
    double number = array->low + (array->high - array->low) * uniform(&state);
    put(index, at, uniform(&state) < array->density ? number : 0);
  }
  for (long at = PERIOD; at < array->count; at += PERIOD)
    memcpy((char *)pointers[index] + at * array->size, pointers[index],
           (array->count - at < PERIOD ? array->count - at : PERIOD) *
               array->size);
  for (long at = 0; array->diagonal && at < array->count; at += array->diagonal)
    put(index, at, 1);
}

static void refill(void) {
  for (int index = 0; index < array_count; index++)
    if (arrays[index].is_written)
      fill(index);
}

/* It goes a little past each end, where a stray store would most likely land.
 */
static unsigned long long hash_arrays(void) {
  unsigned long long hash = 1;
  for (int index = 0; index < array_count; index++) {
    const unsigned long long *words = pointers[index];
    long count = arrays[index].count * arrays[index].size / sizeof *words;
    for (long at = -8; arrays[index].is_written && at < count + 8; at++)
      hash = (hash ^ hash >> 29 ^ words[at]) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

static void check(struct version *version) {
  refill();
  watch_new_functions();
  version->call(integers, pointers);
  for (const struct breakpoint *entry = entries; entry < entries_end; entry++)
    lift(entry);
  version->ran_new_loops = new_loops_ran;
  version->hash = hash_arrays();
}

/* The calls of a sample double until it is long enough to count. */
static void sample(struct version *version) {
  for (;; version->calls *= 2) {
    /* A matrix that is factorised again and again drifts away from the
     * identity. */
    for (int index = 0; index < array_count; index++)
      if (arrays[index].is_written && arrays[index].diagonal)
        fill(index);
    feclearexcept(ABNORMAL);
    double start = now();
    for (long call = 0; call < version->calls; call++)
      version->call(integers, pointers);
    double seconds = now() - start;
    /* New code may compute anything in lanes that it does not use. */
    is_normal &= version != versions || !fetestexcept(ABNORMAL);
    if (seconds >= SAMPLE_SECONDS) {
      version->seconds = fmin(version->seconds, seconds / version->calls);
      return;
    }
  }
}

/* Each addition waits one cycle for the last. Some processors would fold those
 * of a constant. */
static double cycle_seconds(void) {
  enum { TURNS = 2000, ADDITIONS = 100 };
  double start = now();
  for (long turn = 0, sum = 1; turn < TURNS; turn++)
    __asm__ volatile(".rept %c1\nadd %0, %0\n.endr"
                     : "+r"(sum)
                     : "i"(ADDITIONS));
  return (now() - start) / (TURNS * ADDITIONS);
}

static void read_array(const char *text) {
  struct array *array = &arrays[array_count];
  int fields =
      sscanf(text, "%d,%d,%ld,%ld,%ld,%lf,%lf,%lf,%ld", &array->is_float,
             &array->is_written, &array->size, &array->count, &array->offset,
             &array->density, &array->low, &array->high, &array->diagonal);
  require(fields == 9, "an array");
  char *pages =
      mmap(NULL, array->count * array->size + 3 * PAGE, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  require(pages != MAP_FAILED, "memory");
  pointers[array_count] = pages + PAGE + array->offset;
  fill(array_count++);
}

int main(int count, char **arguments) {
  require(count > 4 && count < 4 + MOST, "its arguments");
  alarm(atoi(arguments[1]) / 1000 + PATIENCE);
  plant_breakpoints();
  for (char *name;
       versions_end < versions + MOST && (name = strsep(&arguments[2], ","));)
    *versions_end++ =
        (struct version){function_named(name), .calls = 1, .seconds = INFINITY};
  for (int at = 0; at < MOST && arguments[3]; at++)
    integers[at] = atol(strsep(&arguments[3], ","));
  for (int at = 4; at < count; at++)
    read_array(arguments[at]);
  for (struct version *version = versions; version < versions_end; version++)
    check(version);
  double end = now() + atof(arguments[1]) / 1000, cycle = INFINITY;
  for (int round = 0; round < LEAST_ROUNDS || now() < end; round++) {
    for (struct version *version = versions; version < versions_end; version++)
      sample(version);
    if (round % 8 < LEAST_ROUNDS)
      cycle = fmin(cycle, cycle_seconds());
  }
  printf("%g %d\n", cycle, is_normal);
  for (struct version *version = versions; version < versions_end; version++)
    printf("%g %llx %d\n", version->seconds, version->hash,
           version->ran_new_loops);
}
