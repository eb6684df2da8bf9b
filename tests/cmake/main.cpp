#include "sound.h"

#include <cstdio>
#include <vector>

int main(int argc, char **) {
  std::vector<int> sound(100 * argc, 1);
  echo(sound.size(), sound.data());
  std::printf("%d %d %d\n", sound.back(), answer, setting());
}
