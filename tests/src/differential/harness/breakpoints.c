/* Sees whether new loops run, with no change to how they are compiled.

   A changed nest is in a function NAME.nest, which also makes the run-time
   checks. We stop at its entry and at its return: if the arrays differ between
   the two, its loops ran. Its result would say so too, but LLVM may drop a
   result that is constant. */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined __x86_64__ || defined __i386__
#ifdef __x86_64__
enum { PROGRAM_COUNTER = REG_RIP, STACK_POINTER = REG_RSP };
#else
enum { PROGRAM_COUNTER = REG_EIP, STACK_POINTER = REG_ESP };
#endif
typedef unsigned char Code;
static const Code TRAP = 0xcc; /* int3 */
/* Makes the program go on from the trap, and says where that is. */
static Code *resume_at_trap(mcontext_t *state) {
  return (Code *)--state->gregs[PROGRAM_COUNTER];
}
/* At a function's entry. */
static Code *caller_of(mcontext_t *state) {
  return *(Code **)state->gregs[STACK_POINTER];
}
#elif defined __aarch64__
typedef unsigned Code;
static const Code TRAP = 0xd4200000; /* brk #0 */
static Code *resume_at_trap(mcontext_t *state) { return (Code *)state->pc; }
static Code *caller_of(mcontext_t *state) { return (Code *)state->regs[30]; }
#else
#error "the harness knows only the breakpoints of x86 and AArch64"
#endif

enum {
  MOST_NESTS = 4096,
  /* A nest inside a loop is entered many times, and each look costs two hashes.
   */
  MOST_LOOKS = 6,
};

static unsigned long long hash_arrays(void);

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "the harness cannot get %s\n", what);
    exit(1);
  }
}

/* The program is not position-independent, so a symbol's value is its address.
 */
static const ElfW(Sym) * symbols, *symbols_end;
static const char *names;

static void make_writable(const ElfW(Shdr) * section) {
  size_t start = section->sh_addr & -sysconf(_SC_PAGESIZE),
         end = section->sh_addr + section->sh_size;
  require(
      !mprotect((void *)start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC),
      "writable code");
}

static void read_sections(void) {
  FILE *file = fopen("/proc/self/exe", "r");
  struct stat status;
  require(file && !fstat(fileno(file), &status), "its own file");
  const char *image =
      mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  const ElfW(Ehdr) *header = (const void *)image;
  const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);
  for (const ElfW(Shdr) *section = sections;
       section < sections + header->e_shnum; section++) {
    if (section->sh_flags & SHF_EXECINSTR)
      make_writable(section);
    if (section->sh_type != SHT_SYMTAB)
      continue;
    symbols = (const void *)(image + section->sh_offset);
    symbols_end = symbols + section->sh_size / sizeof *symbols;
    names = image + sections[section->sh_link].sh_offset;
  }
}

static void *function_named(const char *name) {
  const ElfW(Sym) *symbol = symbols;
  while (symbol < symbols_end && strcmp(names + symbol->st_name, name))
    symbol++;
  require(symbol < symbols_end, name);
  return (void *)symbol->st_value;
}

static const char *function_at(void *address) {
  for (const ElfW(Sym) *symbol = symbols; symbol < symbols_end; symbol++)
    if ((size_t)address - symbol->st_value < symbol->st_size)
      return names + symbol->st_name;
  return "";
}

static struct breakpoint {
  Code *place, original;
} entries[MOST_NESTS], *entries_end = entries, way_back;

static volatile int new_loops_ran, looks;

static void patch(Code *place, Code code) {
  *(volatile Code *)place = code;
  __builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void lift(const struct breakpoint *breakpoint) {
  patch(breakpoint->place, breakpoint->original);
}

static void plant_entries(void) {
  for (struct breakpoint *entry = entries; entry < entries_end; entry++)
    if (*entry->place != TRAP)
      patch(entry->place, TRAP);
}

static void on_breakpoint(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)info;
  static unsigned long long at_entry;
  mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
  Code *place = resume_at_trap(state);
  if (place == way_back.place) {
    lift(&way_back);
    way_back.place = NULL;
    new_loops_ran |= hash_arrays() != at_entry;
    if (!new_loops_ran && ++looks < MOST_LOOKS)
      plant_entries();
    return;
  }
  struct breakpoint *entry = entries;
  while (entry < entries_end && entry->place != place)
    entry++;
  /* The kernel has run into padding. */
  if (entry == entries_end)
    raise(SIGILL);
  lift(entry);
  if (!way_back.place && !new_loops_ran) {
    at_entry = hash_arrays();
    way_back.place = caller_of(state);
    way_back.original = *way_back.place;
    patch(way_back.place, TRAP);
  }
}

static void plant_breakpoints(void) {
  read_sections();
  for (const ElfW(Sym) *symbol = symbols; symbol < symbols_end; symbol++) {
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        !strstr(names + symbol->st_name, ".nest"))
      continue;
    require(entries_end < entries + MOST_NESTS, "room for a breakpoint");
    Code *place = (Code *)symbol->st_value;
    *entries_end++ = (struct breakpoint){place, *place};
  }
  int flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  sigaction(
      SIGTRAP,
      &(struct sigaction){.sa_sigaction = on_breakpoint, .sa_flags = flags},
      NULL);
}

/* Before each call of a kernel. The last may have ended in a fault. */
static void watch_new_functions(void) {
  if (way_back.place)
    lift(&way_back);
  way_back.place = NULL;
  new_loops_ran = looks = 0;
  plant_entries();
}
