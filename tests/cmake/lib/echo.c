#include "sound.h"

__attribute__((noinline)) void echo(int length, int *sound) {
  /* A full LTO link would see only the unrolled copy. */
#pragma clang loop unroll(disable) vectorize(disable)
  for (int t = DELAY; t < length; t++)
    sound[t] += sound[t - DELAY];
}
