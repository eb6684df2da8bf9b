// Kernels that are held out: do not tune the optimiser on them.

#include "../optimiser/matrix.h"

using std::vector;

// The inverse of a lower triangular matrix that has ones on its diagonal.
KERNEL void invert_triangle(Matrix<double> &inverse, const Matrix<double> &l) {
  const int n = l.rows();
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      double sum = 0;
      for (int k = j; k < i; k++)
        sum += l(i, k) * inverse(k, j);
      inverse(i, j) = -sum;
    }
    inverse(i, i) = 1;
  }
}
BENCH(invert_triangle, 36, 190, 680) {
  Matrix<double> inverse(n, n), l(n, n);
  watch_all(inverse, l);
  for (double &cell : l.storage())
    cell /= n;
  TIME(invert_triangle(inverse, l));
}

KERNEL void autocovariance(vector<double> &result, const vector<double> &series, double mean) {
  for (size_t lag = 0; lag < result.size(); lag++) {
    double sum = 0;
    for (size_t t = lag; t < series.size(); t++)
      sum += (series[t] - mean) * (series[t - lag] - mean);
    result[lag] = sum / series.size();
  }
}
BENCH(autocovariance, 60, 1024, 15000) {
  vector<double> result(n / 4), series(n);
  watch_all(result, series);
  TIME(autocovariance(result, series, 0.6));
}

// out(i, r) = sum over j and k of tensor(i, j, k) b(j, r) c(k, r)
KERNEL void khatri_rao_contraction(Matrix<float> &out, const vector<float> &tensor,
                                   const Matrix<float> &b, const Matrix<float> &c) {
  const size_t n = out.rows(), rank = out.columns();
  for (size_t i = 0; i < n; i++)
    for (size_t r = 0; r < rank; r++) {
      float sum = 0;
      for (size_t j = 0; j < n; j++)
        for (size_t k = 0; k < n; k++)
          sum += tensor[(i * n + j) * n + k] * b(j, r) * c(k, r);
      out(i, r) = sum;
    }
}
BENCH(khatri_rao_contraction, 20, 50, 128) {
  Matrix<float> out(n, 24), b(n, 24), c(n, 24);
  vector<float> tensor(n * n * n);
  watch_all(out, tensor, b, c);
  TIME(khatri_rao_contraction(out, tensor, b, c));
}

// x' A y
KERNEL double tiny_bilinear_form(const double *x, const double *a, const double *y, unsigned n) {
  double total = 0;
  for (unsigned j = 0; j < n; j++) {
    double column = 0;
    for (unsigned i = 0; i < n; i++)
      column += x[i] * a[i * n + j];
    total += column * y[j];
  }
  return total;
}
BENCH(tiny_bilinear_form, 3, 6, 13) {
  double *result = doubles(1), *x = doubles(n), *a = doubles(n * n), *y = doubles(n);
  TIME(*result = tiny_bilinear_form(x, a, y, n));
}
