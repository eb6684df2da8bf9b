// Accessors and members keep their names once they are inlined.

struct Matrix {
  float *cells;
  int rows, cols;
  float &operator()(int r, int c) { return cells[r * cols + c]; }
  void accumulate();
};

void Matrix::accumulate() {
  for (int r = 1; r < rows; r++)
    for (int c = 0; c < cols; c++)
      (*this)(r, c) += (*this)(r - 1, c);
}

template <typename T> struct Span {
  T *first, *last;
  T *begin() const { return first; }
  T *end() const { return last; }
};

void add(Span<double> &to, const Span<double> &from) {
  for (long i = 0; i < to.last - to.first; i++)
    to.first[i] += from.first[i];
}

long total(const Span<long> &values) {
  long sum = 0;
  for (long value : values)
    sum += value;
  return sum;
}
