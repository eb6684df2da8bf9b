// Tables that are filled from their own earlier entries.

#include "matrix.h"

#include <algorithm>

KERNEL void floyd_warshall(int *distance, int n) {
  for (int via = 0; via < n; via++)
    for (int from = 0; from < n; from++)
      for (int to = 0; to < n; to++)
        distance[from * n + to] =
            std::min(distance[from * n + to], distance[from * n + via] + distance[via * n + to]);
}
BENCH(floyd_warshall, 30, 128, 420) {
  int *distance = ints(n * n);
  TIME(floyd_warshall(distance, n));
}

KERNEL void edit_distance(Matrix<int> &cost, const unsigned char *from, const unsigned char *to) {
  for (size_t i = 0; i < cost.rows(); i++)
    cost(i, 0) = i;
  for (size_t j = 0; j < cost.columns(); j++)
    cost(0, j) = j;
  for (size_t i = 1; i < cost.rows(); i++)
    for (size_t j = 1; j < cost.columns(); j++) {
      int replaced = cost(i - 1, j - 1) + (from[i - 1] != to[j - 1]);
      cost(i, j) = std::min(replaced, std::min(cost(i - 1, j), cost(i, j - 1)) + 1);
    }
}
BENCH(edit_distance, 40, 300, 1800) {
  Matrix<int> cost(n + 1, n + 1);
  watch(cost);
  unsigned char *from = bytes(n), *to = bytes(n);
  TIME(edit_distance(cost, from, to));
}

enum { MOST = 700 };
int cheapest[MOST][MOST], side[MOST + 1];

// The fewest multiplications for a chain of matrices.
KERNEL void matrix_chain(int n) {
  for (int first = n - 1; first >= 0; first--) {
    cheapest[first][first] = 0;
    for (int last = first + 1; last < n; last++) {
      int best = 1 << 30;
      for (int cut = first; cut < last; cut++)
        best = std::min(best, cheapest[first][cut] + cheapest[cut + 1][last] +
                                  side[first] * side[cut + 1] * side[last + 1]);
      cheapest[first][last] = best;
    }
  }
}
BENCH(matrix_chain, 32, 180, 700) {
  watch_ints(reinterpret_cast<int *>(cheapest), n * MOST);
  watch_ints(side, n + 1);
  TIME(matrix_chain(n));
}
