// Kernels that are held out: do not tune the optimiser on them.

#include "bench.h"

#include <math.h>

// The gradients of a dense layer's weights and biases, over a batch.
KERNEL void layer_gradients(float *weights, float *biases, const float *errors,
                            const float *inputs, int batch, int outputs, int features) {
  for (int o = 0; o < outputs; o++) {
    biases[o] = 0;
    for (int b = 0; b < batch; b++)
      biases[o] += errors[b * outputs + o];
    for (int f = 0; f < features; f++) {
      float sum = 0;
      for (int b = 0; b < batch; b++)
        sum += errors[b * outputs + o] * inputs[b * features + f];
      weights[o * features + f] = sum / batch;
    }
  }
}
BENCH(layer_gradients, 28, 144, 520) {
  int batch = n / 2 + 10;
  float *weights = floats(n * (n + 4)), *biases = floats(n);
  float *errors = floats(batch * n), *inputs = floats(batch * (n + 4));
  TIME(layer_gradients(weights, biases, errors, inputs, batch, n, n + 4));
}

// A = (I - 2 v v' / v'v) A, which keeps the length of each column.
KERNEL void householder_reflection(long n, double a[n][n], const double *v) {
  double squares = 0;
  for (long r = 0; r < n; r++)
    squares += v[r] * v[r];
  for (long c = 0; c < n; c++) {
    double along = 0;
    for (long r = 0; r < n; r++)
      along += v[r] * a[r][c];
    along *= 2 / squares;
    for (long r = 0; r < n; r++)
      a[r][c] -= along * v[r];
  }
}
BENCH(householder_reflection, 33, 256, 1100) {
  void *a = doubles(n * n), *v = doubles(n);
  TIME(householder_reflection(n, a, v));
}

// The sum of absolute differences between a patch and each place in an image.
KERNEL void match_template(int *cost, const unsigned char *image, const unsigned char *patch,
                           unsigned side, unsigned patch_side) {
  unsigned places = side - patch_side + 1;
  for (unsigned y = 0; y < places; y++)
    for (unsigned x = 0; x < places; x++) {
      int sum = 0;
      for (unsigned v = 0; v < patch_side; v++)
        for (unsigned u = 0; u < patch_side; u++) {
          int difference = image[(y + v) * side + x + u] - patch[v * patch_side + u];
          sum += difference < 0 ? -difference : difference;
        }
      cost[y * places + x] = sum;
    }
}
BENCH(match_template, 40, 160, 600) {
  int *cost = ints(n * n);
  unsigned char *image = bytes(n * n), *patch = bytes(12 * 12);
  TIME(match_template(cost, image, patch, n, 12));
}

enum { STEPS = 60, MOST_STATES = 800 };
float likelihood[STEPS][MOST_STATES], emission[STEPS][MOST_STATES];
float transition[MOST_STATES][MOST_STATES];

// The score of the best path to each state of a hidden Markov model.
KERNEL void viterbi(int states) {
  for (int t = 1; t < STEPS; t++)
    for (int to = 0; to < states; to++) {
      float best = -INFINITY;
      for (int from = 0; from < states; from++) {
        float score = likelihood[t - 1][from] + transition[from][to];
        best = score > best ? score : best;
      }
      likelihood[t][to] = best + emission[t][to];
    }
}
BENCH(viterbi, 24, 128, 800) {
  watch_floats((float *)likelihood, STEPS * MOST_STATES);
  watch_floats((float *)emission, STEPS * MOST_STATES);
  watch_floats((float *)transition, n * MOST_STATES);
  TIME(viterbi(n));
}

// A leapfrog step of the wave equation, of fourth order in space.
KERNEL void wave_step(size_t n, double next[n][n], double now[n][n], double before[n][n],
                      double speed[n][n]) {
  for (size_t y = 2; y < n - 2; y++)
    for (size_t x = 2; x < n - 2; x++) {
      double near = now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1];
      double far = now[y - 2][x] + now[y + 2][x] + now[y][x - 2] + now[y][x + 2];
      next[y][x] = 2 * now[y][x] - before[y][x] + speed[y][x] * (16 * near - far - 60 * now[y][x]);
    }
}
BENCH(wave_step, 44, 230, 1024) {
  void *next = doubles(n * n), *now = doubles(n * n);
  void *before = doubles(n * n), *speed = doubles(n * n);
  TIME(wave_step(n, next, now, before, speed));
}

// Already in a good order.
KERNEL void mix_channels(short *out, const short *channels, const short *gains, int count,
                         int length) {
  for (int i = 0; i < length; i++)
    out[i] = 0;
  for (int channel = 0; channel < count; channel++) {
    const short *in = channels + channel * length;
    int gain = gains[channel];
    for (int i = 0; i < length; i++)
      out[i] += (in[i] * gain) >> 7;
  }
}
BENCH(mix_channels, 48, 1000, 48000) {
  short *out = shorts(n), *channels = shorts(12 * n), *gains = shorts(12);
  TIME(mix_channels(out, channels, gains, 12, n));
}
