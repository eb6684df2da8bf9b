// A refusal is printed once, and claims a changed result only with an example that a call can have.
// RUN: %clang -O2 -g -Xclang -verify %s

// LoopSimplify makes two loops of this one, and both hold the directive.
unsigned two_latches(unsigned *p, unsigned long n) {
  unsigned total = 1;
  // expected-warning@+1 {{cannot apply 'reverse'}}
#pragma xTool reverse
  for (unsigned long i = n; i-- > 2;) {
    if (p[i] & 2)
      continue;
    total = total * p[i] + 1;
  }
  return total;
}

// One iteration alone changes the sum.
double one_row(const double *p, int n) {
  double sum = 1;
  // expected-warning@+1 {{could not prove it safe: 'sum' is used in only some iterations}}
#pragma xTool reverse
  for (int i = 0; i < n; i++)
    if (i == 4)
      for (int j = 0; j < n; j++)
        sum = sum / 2 + p[j];
  return sum;
}

double every_row(const double *p, int n) {
  double sum = 1;
  // expected-warning@+1 {{it would change the result: 'sum'}}
#pragma xTool reverse
  for (int i = 0; i < n; i++)
    sum = sum / 2 + p[i];
  return sum;
}

struct Shape {
  int rows;
};

// The loops would not be in step if their two loads of 'rows' could differ.
void loaded_twice(const struct Shape *shape, double *p, double *q) {
  // expected-warning@+1 {{cannot apply 'fuse': could not prove it safe}}
#pragma xTool fuse
  {
    for (int i = shape->rows; i > 0; i--)
      p[i] = i;
    for (int i = shape->rows; i > 0; i--)
      p[i] += q[i];
  }
}

// The example's columns are within its rows.
void real(int n, int stride, double p[][stride]) {
  // expected-warning-re@+1 {{it would change the result: {{.*}} when stride={{[6-9]|[1-9][0-9]+}};}}
#pragma xTool interchange
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++)
      p[i][j + 4] = p[i - 1][j + 5] * 2;
}

void exclusive(int *a, double x, int n) {
  // expected-warning@+1 {{cannot apply 'reverse': could not prove it safe}}
#pragma xTool reverse
  for (int i = 0; i < n; i++) {
    if (x > 1)
      a[2 * i] = 0;
    if (x < 0)
      a[2 * i + 2] = 1;
  }
}
