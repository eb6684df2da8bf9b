// The same in C++, behind containers, accessors, templates and lambdas.
// RUN: clang++ -std=c++17 -w -ffp-contract=off %s -o %t.plain && %t.plain > %t.expected
// RUN: %transform --driver-mode=g++ -std=c++17 -O1 %s && %t | diff %t.expected -
// RUN: %transform --driver-mode=g++ -std=c++17 -O3 -g %s && %t | diff %t.expected -
// expected-remark@* 0+ {{applied}}
#include "Inputs/show.h"
#include <algorithm>
#include <array>
#include <vector>

template <typename T> class Matrix {
public:
  Matrix(size_t rows, size_t columns) : height(rows), width(columns), cells(rows * columns) {
    for (size_t at = 0; at < cells.size(); at++)
      cells[at] = at % 13;
  }
  T &operator()(size_t r, size_t c) { return cells[r * width + c]; }
  const T &operator()(size_t r, size_t c) const { return cells[r * width + c]; }
  size_t rows() const { return height; }
  size_t columns() const { return width; }
  void print() const { show(0, cells.data(), cells.size() * sizeof(T)); }

private:
  size_t height, width;
  std::vector<T> cells;
};

template <typename T> KERNEL void multiply(Matrix<T> &c, const Matrix<T> &a, const Matrix<T> &b) {
#pragma xTool interchange permutation(1, 3, 2)
  for (size_t i = 0; i < c.rows(); i++)
    for (size_t j = 0; j < c.columns(); j++) {
      T sum = 0;
      for (size_t k = 0; k < a.columns(); k++)
        sum += a(i, k) * b(k, j);
      c(i, j) = sum;
    }
}

KERNEL void transpose(std::vector<float> &to, const std::vector<float> &from, int n) {
  auto at = [n](int r, int c) { return r * n + c; };
#pragma xTool tile sizes(4, 4)
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      to[at(c, r)] = std::max(from[at(r, c)], 2.f);
}

KERNEL void scale(std::vector<float> &values) {
  [&] {
#pragma xTool reverse
    for (float &value : values)
      value *= 3;
  }();
}

KERNEL void sized(std::vector<float> &to, const std::vector<float> &from) {
#pragma xTool parallel
  for (size_t i = 0; i < std::min(to.size(), from.size()); ++i)
    to[i] += from[i];
}

constexpr std::array<int, 24> table(int seed) {
  std::array<int, 24> cells{};
#pragma xTool interchange
  for (int c = 0; c < 6; c++)
    for (int r = 0; r < 4; r++)
      cells[r * 6 + c] = seed + r * c;
  return cells;
}
static_assert(table(1)[23] == 16);

struct Member {
  int cells[40] = {};
  KERNEL void fill(int n) {
#pragma xTool reverse
#pragma clang loop unroll(disable)
    for (int i = 0; i < n; i++)
      cells[i] = i;
  }
};

template <typename T> void multiplied(size_t n) {
  Matrix<T> a(n, n + 1), b(n + 1, n + 2), c(n, n + 2), square(n, n);
  multiply(c, a, b);
  c.print();
  multiply(square, square, square);
  square.print();
}

int main(int count, char **) {
  for (int n : {0, 1, 3, 9}) {
    multiplied<double>(n);
    multiplied<unsigned long>(n);
    multiplied<unsigned char>(n);
    std::vector<float> a(n * n), b(n * n);
    for (int at = 0; at < n * n; at++)
      b[at] = at;
    transpose(a, b, n);
    transpose(a, a, n);
    scale(a);
    sized(a, b);
    show(1, a.data(), a.size() * sizeof(float));
    auto cells = table(n + count);
    Member member;
    member.fill(n);
    show(2, &cells, sizeof cells);
    SHOW(member.cells);
  }
}
