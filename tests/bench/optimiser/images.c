// Image filters and convolutions.

#include "bench.h"

KERNEL void box_blur(unsigned char *out, short *across, const unsigned char *in, int width,
                     int height, int window) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x <= width - window; x++) {
      int sum = 0;
      for (int k = 0; k < window; k++)
        sum += in[y * width + x + k];
      across[y * width + x] = sum;
    }
  for (int x = 0; x <= width - window; x++)
    for (int y = 0; y <= height - window; y++) {
      int sum = 0;
      for (int k = 0; k < window; k++)
        sum += across[(y + k) * width + x];
      out[y * width + x] = sum / (window * window);
    }
}
BENCH(box_blur, 48, 320, 1280) {
  int height = n * 3 / 4;
  unsigned char *out = bytes(n * height), *in = bytes(n * height);
  short *across = shorts(n * height);
  TIME(box_blur(out, across, in, n, height, 7));
}

KERNEL void filter_2d(float *out, const float *in, const float *weights, size_t width,
                      size_t height, size_t window) {
  for (size_t y = 0; y + window <= height; y++)
    for (size_t x = 0; x + window <= width; x++) {
      float sum = 0;
      for (size_t dy = 0; dy < window; dy++)
        for (size_t dx = 0; dx < window; dx++)
          sum += weights[dy * window + dx] * in[(y + dy) * width + x + dx];
      out[y * width + x] = sum;
    }
}
BENCH(filter_2d, 40, 256, 1000) {
  float *out = floats(n * n), *in = floats(n * n), *weights = floats(25);
  TIME(filter_2d(out, in, weights, n, n, 5));
}

KERNEL void rotate_image(int n, unsigned char out[n][n], unsigned char in[n][n]) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      out[x][n - 1 - y] = in[y][x];
}
BENCH(rotate_image, 50, 512, 2500) {
  void *out = bytes(n * n), *in = bytes(n * n);
  TIME(rotate_image(n, out, in));
}

KERNEL void convolve_signal(double *out, const double *in, const double *taps, int length,
                            int tap_count) {
  for (int i = tap_count - 1; i < length; i++) {
    double sum = 0;
    for (int t = 0; t < tap_count; t++)
      sum += taps[t] * in[i - t];
    out[i] = sum;
  }
}
BENCH(convolve_signal, 100, 4096, 300000) {
  double *out = doubles(n), *in = doubles(n), *taps = doubles(31);
  TIME(convolve_signal(out, in, taps, n, 31));
}

KERNEL void convolution_layer(int n, int channels, float out[channels][n][n],
                              float in[channels][n + 2][n + 2],
                              float weights[channels][channels][3][3], const float *bias) {
  for (int to = 0; to < channels; to++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        float sum = bias[to];
        for (int from = 0; from < channels; from++)
          for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++)
              sum += weights[to][from][dy][dx] * in[from][y + dy][x + dx];
        out[to][y][x] = sum > 0 ? sum : 0;
      }
}
BENCH(convolution_layer, 20, 56, 112) {
  int channels = n / 4;
  void *out = floats(channels * n * n), *in = floats(channels * (n + 2) * (n + 2));
  void *weights = floats(channels * channels * 9), *bias = floats(channels);
  TIME(convolution_layer(n, channels, out, in, weights, bias));
}
