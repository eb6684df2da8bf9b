// Template-heavy C++ for the real-code checks. Its loops show only after
// inlining, among exceptions, iterators, atomics and virtual calls.

#include <algorithm>
#include <array>
#include <atomic>
#include <complex>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

// Expression templates: a whole formula becomes one nest.

template <typename Derived> struct Expression {
  const Derived &self() const { return static_cast<const Derived &>(*this); }
};

template <typename Op, typename L, typename R>
struct Binary : Expression<Binary<Op, L, R>> {
  const L &Left;
  const R &Right;
  Binary(const L &Left, const R &Right) : Left(Left), Right(Right) {}
  auto operator()(std::size_t I, std::size_t J) const {
    return Op()(Left(I, J), Right(I, J));
  }
};

template <typename E> struct Transposed : Expression<Transposed<E>> {
  const E &Inner;
  explicit Transposed(const E &Inner) : Inner(Inner) {}
  auto operator()(std::size_t I, std::size_t J) const { return Inner(J, I); }
};

template <typename L, typename R>
auto operator+(const Expression<L> &Left, const Expression<R> &Right) {
  return Binary<std::plus<>, L, R>(Left.self(), Right.self());
}

template <typename L, typename R>
auto operator*(const Expression<L> &Left, const Expression<R> &Right) {
  return Binary<std::multiplies<>, L, R>(Left.self(), Right.self());
}

struct RowMajor {
  static std::size_t at(std::size_t I, std::size_t J, std::size_t N) {
    return I * N + J;
  }
};

struct Tiled {
  static std::size_t at(std::size_t I, std::size_t J, std::size_t N) {
    return (I / 4 * (N / 4) + J / 4) * 16 + I % 4 * 4 + J % 4;
  }
};

template <typename T, typename Layout>
struct Matrix : Expression<Matrix<T, Layout>> {
  std::size_t N;
  std::vector<T> Data;
  explicit Matrix(std::size_t N) : N(N), Data(N * N) {}
  T operator()(std::size_t I, std::size_t J) const {
    return Data[Layout::at(I, J, N)];
  }
  template <typename E> Matrix &operator=(const Expression<E> &Value) {
    for (std::size_t I = 0; I < N; ++I)
      for (std::size_t J = 0; J < N; ++J)
        Data[Layout::at(I, J, N)] = Value.self()(I, J);
    return *this;
  }
};

template <typename M> M formula(M &A, const M &B) {
  M Result(A.N);
  Result = A * B + Transposed<M>(B) + A;
  A = Transposed<M>(A) + Result;
  return Result;
}

using Floats = Matrix<float, RowMajor>;
using Shorts = Matrix<std::int16_t, Tiled>;
using Complexes = Matrix<std::complex<double>, RowMajor>;
template Floats formula(Floats &, const Floats &);
template Shorts formula(Shorts &, const Shorts &);
template Complexes formula(Complexes &, const Complexes &);

// A nest of any depth, built by recursion over a strided view.

template <typename T, std::size_t Rank> struct View {
  T *Data;
  std::array<std::ptrdiff_t, Rank> Extents, Strides;
  template <typename... Index> T &operator()(Index... Indices) const {
    std::size_t Axis = 0;
    std::ptrdiff_t Offset = 0;
    ((Offset += Indices * Strides[Axis++]), ...);
    return Data[Offset];
  }
};

template <std::size_t Rank, typename Body, typename... Index>
void forEach(const std::array<std::ptrdiff_t, Rank> &Extents, Body &&Run,
             Index... Outer) {
  if constexpr (sizeof...(Index) == Rank)
    Run(Outer...);
  else
    for (std::ptrdiff_t I = 1; I < Extents[sizeof...(Index)]; ++I)
      forEach(Extents, Run, Outer..., I);
}

template <typename V> void sweep(V Out, V In) {
  forEach(Out.Extents,
          [&](auto... I) { Out(I...) = Out((I - 1)...) + In(I...); });
}

template void sweep(View<double, 2>, View<double, 2>);
template void sweep(View<std::uint8_t, 3>, View<std::uint8_t, 3>);
template void sweep(View<int, 5>, View<int, 5>);

// One array for each field, with a fold over the fields.

template <typename... Field> struct Columns {
  std::tuple<std::vector<Field>...> Fields;
  void shift(std::size_t By) {
    for (std::size_t I = By; I < std::get<0>(Fields).size(); ++I)
      std::apply(
          [&](auto &...Column) { ((Column[I - By] = Column.at(I)), ...); },
          Fields);
  }
};

template struct Columns<float, bool, std::array<char, 24>, std::string>;

// The standard library's own loops.

struct Particle {
  std::array<float, 3> Place, Speed;
  unsigned Cell : 20, Kind : 4;
};

void step(std::vector<Particle> &All, std::vector<unsigned> &Starts) {
  for (Particle &P : All)
    std::transform(P.Place.begin(), P.Place.end(), P.Speed.begin(),
                   P.Place.begin(), std::plus<>());
  All.erase(std::remove_if(All.begin(), All.end(),
                           [](const Particle &P) { return P.Kind == 0; }),
            All.end());
  std::sort(All.begin(), All.end(),
            [](const auto &A, const auto &B) { return A.Cell < B.Cell; });
  for (const Particle &P : All)
    ++Starts[P.Cell];
  std::partial_sum(Starts.rbegin(), Starts.rend(), Starts.rbegin());
  std::rotate(Starts.begin(), Starts.begin() + 3, Starts.end());
}

// Loops about which little can be said.

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

using Item = std::variant<int, std::string, std::shared_ptr<Shape>>;

template <typename... Case> struct Overloaded : Case... {
  using Case::operator()...;
};
template <typename... Case> Overloaded(Case...) -> Overloaded<Case...>;

std::map<std::string, double> tally(const std::vector<Item> &Items,
                                    std::atomic<int> &Failures) {
  std::map<std::string, double> Totals;
  for (Item Copy : Items)
    try {
      std::visit(Overloaded{[&](int N) { Totals[std::to_string(N)] += N; },
                            [&](std::string &S) { ++Totals.at(S); },
                            [&](auto &S) { Totals["area"] += S->area(); }},
                 Copy);
    } catch (...) {
      ++Failures;
    }
  return Totals;
}
