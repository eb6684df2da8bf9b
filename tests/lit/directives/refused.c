// Each directive that is not applied gets a warning at its line, with or without -g.
// RUN: %transform -O2 -g -c %s
// RUN: %clang -O2 %s 2>&1 | FileCheck %s
// CHECK: refused.c:[[@LINE+7]]:1: warning: {{.*}} it would change the result:

int grid[20][20];
void touch(int);

void illegal(void) {
  // expected-warning@+1 {{it would change the result: 'grid[r-1][c+1]' (line 14) at r=2, c=0 reads what 'grid[r][c]' (line 14) wrote at r=1, c=1; flow dependence; 'skew factor(1)' first would make it legal}}
#pragma xTool interchange
  for (int r = 1; r < 20; r++)
    for (int c = 0; c < 19; c++)
      grid[r][c] = grid[r - 1][c + 1];
}

float sum(const float *a, int n) {
  float total = 0;
#pragma xTool reverse // expected-warning {{it would change the result: 'total' is used at i=1, which must follow its use at i=0}}
  for (int i = 0; i < n; i++)
    total += a[i];
  return total;
}

void stacked(int *a, int n) {
#pragma xTool tile sizes(4) // expected-warning {{it is stacked with 'parallel'}}
#pragma xTool parallel      // expected-warning {{the loop carries a dependence: 'a[i-1]'}}
  for (int i = 1; i < n; i++)
    a[i] = a[i - 1];
}

void undone(int *restrict a, int *restrict b, int n) {
#pragma xTool fuse // expected-warning {{marked 'parallel' would then carry a dependence}}
  {
#pragma xTool parallel // expected-remark {{applied}}
    for (int i = 0; i < n; i++)
      a[i + 1] = i;
    for (int i = 0; i < n; i++)
      b[i] = a[i];
  }
}

void unproved(int *restrict a, const int *where, int n) {
#pragma xTool reverse // expected-warning {{could not prove it safe: }}
  for (int i = 0; i < n; i++)
    a[where[i]] = i;
#pragma xTool reverse // expected-warning-re {{could not prove it safe: {{.*}}'touch'}}
  for (int i = 0; i < n; i++)
    touch(i);
#pragma xTool reverse // expected-warning {{or has another way out}}
  for (int i = 0; i < n; i++)
    if ((a[i] = where[i]))
      break;
}

void shapes(int *a, int n) {
#pragma xTool interchange // expected-warning {{it needs a nest of 2 loops, and this one has 1}}
  for (int i = 0; i < n; i++)
    a[i] = 0;
#pragma xTool fuse // expected-warning {{its block has only one loop}}
  {
    for (int i = 0; i < n; i++)
      a[i] = 0;
  }
#pragma xTool fuse // expected-warning {{no loop that can repeat}}
  { a[0] = 1; }
#pragma xTool keep
  {
#pragma xTool reverse // expected-warning {{marked 'keep'}}
    for (int i = 0; i < n; i++)
      a[i] = i;
  }
}

void lost(int *a) {
  int never = 0;
  if (never)
#pragma xTool reverse // expected-warning {{was optimised away}}
    for (int i = 0; i < 9; i++)
      a[i] = 0;
}

// LLVM would unroll, delete or replace these before a later pass saw them.
void short_lived(int *a, int n) {
#pragma xTool reverse // expected-remark {{applied 'reverse'}}
  for (int i = 0; i < 2; i++)
    a[i] = i;
#pragma xTool reverse // expected-remark {{applied 'reverse'}}
  for (int i = 0; i < n; i++)
    ;
#pragma xTool reverse // expected-remark {{applied 'reverse'}}
  for (int i = 0; i < n; i++)
    a[i] = 0;
}
