// Kernels that are held out: do not tune the optimiser on them.

#include "bench.h"

#include <stdint.h>

// The power in each bin of a discrete Fourier transform, for each frame of a
// signal.
KERNEL void spectrogram(float *power, const float *signal, const float *window,
                        const float *cosines, const float *sines, int frames,
                        int length, int hop) {
  int bins = length / 2 + 1;
  for (int frame = 0; frame < frames; frame++)
    for (int bin = 0; bin < bins; bin++) {
      float re = 0, im = 0;
      for (int t = 0; t < length; t++) {
        float sample = signal[frame * hop + t] * window[t];
        re += sample * cosines[bin * length + t];
        im -= sample * sines[bin * length + t];
      }
      power[frame * bins + bin] = re * re + im * im;
    }
}
BENCH(spectrogram, 32, 160, 512) {
  int frames = n / 2, bins = n / 2 + 1, hop = n / 4;
  float *power = floats(frames * bins), *signal = floats(frames * hop + n);
  float *window = floats(n), *cosines = floats(bins * n),
        *sines = floats(bins * n);
  TIME(spectrogram(power, signal, window, cosines, sines, frames, n, hop));
}

// A second-order recursive filter on each channel of interleaved audio.
KERNEL void biquad_channels(size_t frames, size_t channels,
                            float out[frames][channels],
                            float in[frames][channels],
                            float taps[channels][5]) {
  for (size_t c = 0; c < channels; c++) {
    float z1 = 0, z2 = 0;
    for (size_t t = 0; t < frames; t++) {
      float x = in[t][c], y = taps[c][0] * x + z1;
      z1 = taps[c][1] * x - taps[c][3] * y + z2;
      z2 = taps[c][2] * x - taps[c][4] * y;
      out[t][c] = y;
    }
  }
}
BENCH(biquad_channels, 6, 24, 128) {
  int frames = 64 * n;
  void *out = floats(frames * n), *in = floats(frames * n);
  float *taps = floats(n * 5);
  // Keeps the poles inside the unit circle.
  for (int at = 0; at < n * 5; at++)
    taps[at] /= 2;
  TIME(biquad_channels(frames, n, out, in, (void *)taps));
}

// The brightest pixel of the square around each pixel.
KERNEL void dilate(uint8_t *out, const uint8_t *in, int width, int height,
                   int stride, int radius) {
  for (int y = radius; y < height - radius; y++)
    for (int x = radius; x < width - radius; x++) {
      uint8_t brightest = 0;
      for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
          uint8_t pixel = in[(y + dy) * stride + x + dx];
          if (pixel > brightest)
            brightest = pixel;
        }
      out[y * stride + x] = brightest;
    }
}
BENCH(dilate, 48, 320, 1280) {
  int height = n * 3 / 4, stride = n + 16;
  uint8_t *out = bytes(height * stride), *in = bytes(height * stride);
  TIME(dilate(out, in, n, height, stride, 2));
}

// A summed-area table: sums along the rows, and then down the columns.
KERNEL void integral_image(int height, int width, uint32_t table[height][width],
                           uint8_t image[height][width]) {
  for (int y = 0; y < height; y++) {
    uint32_t sum = 0;
    for (int x = 0; x < width; x++) {
      sum += image[y][x];
      table[y][x] = sum;
    }
  }
  for (int x = 0; x < width; x++)
    for (int y = 1; y < height; y++)
      table[y][x] += table[y - 1][x];
}
BENCH(integral_image, 64, 640, 1920) {
  int height = n * 9 / 16;
  void *table = ints(height * n), *image = bytes(height * n);
  TIME(integral_image(height, n, table, image));
}

// A depthwise convolution of a quantised network, with the channels innermost
// in memory.
KERNEL void depthwise_layer(int8_t *out, const int8_t *in,
                            const int8_t *weights, const int32_t *bias,
                            int side, int channels, int window, int shift) {
  int places = side - window + 1;
  for (int y = 0; y < places; y++)
    for (int x = 0; x < places; x++)
      for (int c = 0; c < channels; c++) {
        int32_t sum = bias[c];
        for (int v = 0; v < window; v++)
          for (int u = 0; u < window; u++)
            sum += in[((y + v) * side + x + u) * channels + c] *
                   weights[(v * window + u) * channels + c];
        sum >>= shift;
        out[(y * places + x) * channels + c] = sum < -128  ? -128
                                               : sum > 127 ? 127
                                                           : sum;
      }
}
BENCH(depthwise_layer, 14, 56, 112) {
  int channels = 96, *bias = ints(channels);
  void *out = bytes(n * n * channels), *in = bytes(n * n * channels);
  void *weights = bytes(3 * 3 * channels);
  TIME(depthwise_layer(out, in, weights, bias, n, channels, 3, 8));
}
