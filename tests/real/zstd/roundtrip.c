#include <stdio.h>
#include <string.h>
#include <zstd.h>

static char original[1 << 21], packed[1 << 22], unpacked[1 << 21];

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  size_t size = file ? fread(original, 1, sizeof original, file) : 0;
  for (int level = 1; size && level <= 19; level += 6) {
    size_t small = ZSTD_compress(packed, sizeof packed, original, size, level);
    memset(unpacked, 0, sizeof unpacked);
    if (ZSTD_decompress(unpacked, sizeof unpacked, packed, small) != size || memcmp(original, unpacked, size))
      return 1;
    printf("level %d: %zu to %zu\n", level, size, small);
  }
  return !size;
}
