// Preloaded, this kills the process just before its Nth rename, link or deletion.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

static void *step(const char *name) {
  static int steps;
  if (++steps == atoi(getenv("KILL_AT_STEP")))
    raise(SIGKILL);
  return dlsym(RTLD_NEXT, name);
}

#define WATCH(name, parameters, arguments)                                     \
  int name parameters { return ((int(*) parameters)step(#name))arguments; }

WATCH(rename, (const char *from, const char *to), (from, to))
WATCH(link, (const char *from, const char *to), (from, to))
WATCH(unlink, (const char *path), (path))
WATCH(rmdir, (const char *path), (path))
