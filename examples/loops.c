// One loop for each kind of verdict. scripts/demo compiles this file.

void scale(int rows, int cols, float *image, float gain) {
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < cols; c++)
      image[r * cols + c] *= gain;
}

float dot(int n, const float *x, const float *y) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}

void add(int n, float *to, const float *from) {
  for (int i = 0; i < n; i++)
    to[i] += from[i];
}

void echo(int n, float *sound) {
  for (int t = 3; t < n; t++)
    sound[t] += 0.5f * sound[t - 3];
}

void count(int n, const int *restrict keys, int *restrict counts) {
  for (int i = 0; i < n; i++)
    counts[keys[i]]++;
}
