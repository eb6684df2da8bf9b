// One template whose instances disagree, and a loop in a system header.

#include <numeric>

namespace image {
template <int Gap> void shift(float *a, int n) {
  for (int i = 0; i < n; i++)
    a[i + Gap] = a[i] * 2;
}
template void shift<0>(float *, int);
template void shift<2>(float *, int);
} // namespace image

int total(const int *first, const int *last) { return std::accumulate(first, last, 0); }
