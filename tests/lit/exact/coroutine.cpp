// A nest in a coroutine, which ThinLTO may split only in the link.
// RUN: clang++ -std=c++20 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -std=c++20 -O3 -Rpass=myAnalysis %s 2>&1 | grep 'optimised this' | count 1
// RUN: clang++ %t.o -o %t && %t | diff %t.expected -
// RUN: %clang -std=c++20 -O3 -g -flto=thin %s
// RUN: clang++ -O3 -flto=thin -fuse-ld=lld %t.o -o %t && %t | diff %t.expected -
#include "../directives/Inputs/show.h"
#include <coroutine>

struct Steps {
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;
  struct promise_type {
    Steps get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  Handle handle;
};

int cells[200 * 200];

KERNEL Steps sweep(int n) {
  co_await std::suspend_always{};
  int total = 0;
  for (int c = 0; c < n; c++)
    for (int r = 0; r < n; r++)
      total += cells[r * n + c] *= 3;
  co_await std::suspend_always{};
  cells[0] = total;
}

int main() {
  FILL(cells);
  volatile int size = 200;
  for (Steps steps = sweep(size); !steps.handle.done();)
    steps.handle.resume();
  SHOW(cells);
}
