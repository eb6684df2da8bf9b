#include "show.h"

double a[21 * 21], b[21 * 21], c[21 * 21];

int main(void) {
  FILL(a);
  FILL(b);
  swapped(c, a, b, 21);
  jammed(a, c, b, 21);
  jammed(b, b, c, 9);
  refused(21, (void *)c);
  skewed(21, (void *)c);
  SHOW(a);
  SHOW(b);
  SHOW(c);
}
