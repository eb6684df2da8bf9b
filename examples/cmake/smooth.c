#include <stdio.h>

void scale(int length, const float *from, float *to) {
  for (int i = 0; i < length; i++)
    to[i] = from[i] * 0.5f;
}

void smooth(int length, float *level) {
  for (int t = 2; t < length; t++)
    level[t] = (level[t] + level[t - 2]) * 0.5f;
}

int main(void) {
  static float raw[1000] = {8, 8}, level[1000];
  scale(1000, raw, level);
  smooth(1000, level);
  printf("%g\n", level[4]);
}
