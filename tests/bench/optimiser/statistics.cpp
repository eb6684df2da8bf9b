// Statistics of tables that have a row for each sample and a column for each feature.

#include "matrix.h"

#include <cmath>

using std::vector;

KERNEL void means_and_variances(float *mean, float *variance, const float *table, unsigned samples,
                                unsigned features) {
  for (unsigned f = 0; f < features; f++) {
    float sum = 0;
    for (unsigned s = 0; s < samples; s++)
      sum += table[s * features + f];
    mean[f] = sum / samples;
    float squares = 0;
    for (unsigned s = 0; s < samples; s++) {
      float deviation = table[s * features + f] - mean[f];
      squares += deviation * deviation;
    }
    variance[f] = squares / (samples - 1);
  }
}
BENCH(means_and_variances, 36, 256, 1300) {
  float *mean = floats(n), *variance = floats(n), *table = floats(2 * n * n);
  TIME(means_and_variances(mean, variance, table, 2 * n, n));
}

KERNEL void covariance(Matrix<double> &result, vector<double> &mean, const Matrix<double> &table) {
  const size_t samples = table.rows(), features = table.columns();
  for (size_t f = 0; f < features; f++) {
    mean[f] = 0;
    for (size_t s = 0; s < samples; s++)
      mean[f] += table(s, f);
    mean[f] /= samples;
  }
  for (size_t f = 0; f < features; f++)
    for (size_t g = 0; g <= f; g++) {
      double sum = 0;
      for (size_t s = 0; s < samples; s++)
        sum += (table(s, f) - mean[f]) * (table(s, g) - mean[g]);
      result(f, g) = result(g, f) = sum / (samples - 1);
    }
}
BENCH(covariance, 28, 140, 480) {
  Matrix<double> result(n, n), table(n + 20, n);
  vector<double> mean(n);
  watch_all(result, mean, table);
  TIME(covariance(result, mean, table));
}

enum { MOST = 520 };
float readings[MOST][MOST], scores[MOST][MOST], pearson[MOST][MOST];

KERNEL void correlation(int samples, int features) {
  for (int f = 0; f < features; f++) {
    float sum = 0, squares = 0;
    for (int s = 0; s < samples; s++) {
      sum += readings[s][f];
      squares += readings[s][f] * readings[s][f];
    }
    float mean = sum / samples, spread = std::sqrt(squares - sum * mean);
    for (int s = 0; s < samples; s++)
      scores[s][f] = (readings[s][f] - mean) / spread;
  }
  for (int f = 0; f < features; f++)
    for (int g = f; g < features; g++) {
      pearson[f][g] = 0;
      for (int s = 0; s < samples; s++)
        pearson[f][g] += scores[s][f] * scores[s][g];
    }
}
BENCH(correlation, 32, 170, 500) {
  for (void *table : {readings, scores, pearson})
    watch_floats(static_cast<float *>(table), (n + 12) * MOST);
  TIME(correlation(n + 12, n));
}

KERNEL void squared_distances(Matrix<float> &result, const Matrix<float> &points,
                              const Matrix<float> &centres) {
  for (size_t p = 0; p < points.rows(); p++)
    for (size_t c = 0; c < centres.rows(); c++) {
      float sum = 0;
      for (size_t f = 0; f < points.columns(); f++) {
        float difference = points(p, f) - centres(c, f);
        sum += difference * difference;
      }
      result(p, c) = sum;
    }
}
BENCH(squared_distances, 40, 200, 1100) {
  Matrix<float> result(n, n / 2), points(n, 50), centres(n / 2, 50);
  watch_all(result, points, centres);
  TIME(squared_distances(result, points, centres));
}
