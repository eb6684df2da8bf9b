// A matrix product as the textbook has it. scripts/demo times it with and without the plugin.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void product(double *c, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

int main(int count, char **arguments) {
  int n = count > 1 ? atoi(arguments[1]) : 1000;
  double *a = calloc(3 * n * n, sizeof *a), *b = a + n * n, *c = b + n * n;
  for (int at = 0; at < 2 * n * n; at++)
    a[at] = at % 97 / 7.0;
  clock_t start = clock();
  product(c, a, b, n);
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC, total = 0;
  for (int at = 0; at < n * n; at++)
    total += c[at];
  printf("%.3f seconds; the sum of the result is %a\n", seconds, total);
}
