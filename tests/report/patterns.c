// The test knows every dependence of these loops, and so which arrows may be drawn.

float grid[40][50];

void wavefront(void) {
  for (int r = 1; r < 40; r++)
    for (int c = 0; c < 49; c++)
      grid[r][c] = grid[r - 1][c + 1] * 2;
}

void short_run(float *a) {
  for (int i = 2; i < 7; i++)
    a[i] += a[i - 2];
}

void in_twos(int n, const float *restrict from, float *restrict to) {
  for (int i = 0; i < n; i++)
    to[i / 2] = from[i];
}

void backwards(float *a) {
  for (int i = 90; i > 0; i -= 3)
    a[i - 3] = a[i] * 2;
}
