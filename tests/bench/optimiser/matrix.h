// A row-major matrix class, as C++ applications write one.

#include "bench.h"

#include <vector>

template <class T> class Matrix {
public:
  Matrix(size_t rows, size_t columns) : height(rows), width(columns), cells(rows * columns) {}
  size_t rows() const { return height; }
  size_t columns() const { return width; }
  T &operator()(size_t row, size_t column) { return cells[row * width + column]; }
  const T &operator()(size_t row, size_t column) const { return cells[row * width + column]; }
  std::vector<T> &storage() { return cells; }

private:
  size_t height, width;
  std::vector<T> cells;
};

inline void watch(std::vector<double> &cells) { watch_doubles(cells.data(), cells.size()); }
inline void watch(std::vector<float> &cells) { watch_floats(cells.data(), cells.size()); }
inline void watch(std::vector<int> &cells) { watch_ints(cells.data(), cells.size()); }
template <class T> void watch(Matrix<T> &matrix) { watch(matrix.storage()); }
template <class... Arrays> void watch_all(Arrays &...arrays) { (watch(arrays), ...); }
