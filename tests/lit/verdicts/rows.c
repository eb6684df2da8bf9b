// "Each row fits its stride" is offered for rows, and not for a step that looks like one.
// RUN: %clang -O2 -g %listen %s 2>&1 | grep ':3: remark' | FileCheck %s
// RUN: %clang -O3 -g %listen %s 2>&1 | grep ':3: remark' | FileCheck %s
// RUN: %clang -O2 -g -DDIRECTED -Rpass=myAnalysis -fno-caret-diagnostics %s 2>&1 | sort -t: -k2n \
// RUN:   | FileCheck %s --check-prefix=DIRECTED

#ifdef DIRECTED
#define PARALLEL _Pragma("xTool parallel")
#else
#define PARALLEL
#endif

void thirds(short *p, int n) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} warning: cannot apply 'parallel': the loop carries
  // CHECK: :[[@LINE+2]]:3: remark: carried:
  PARALLEL
  for (int i = 0; i < n; i++) {
    p[3 * i + 3] = 1;
    p[i] = 2;
  }
}

void long_step(double *p, long n) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} warning: cannot apply 'parallel': the loop carries
  // CHECK: :[[@LINE+2]]:3: remark: carried:
  PARALLEL
  for (long i = 0; i < n; i++)
    p[40 * i + 40] = p[i] + 1;
}

void from_an_offset(int *p, int at, int n) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} warning: cannot apply 'parallel': the loop carries
  // CHECK: :[[@LINE+2]]:3: remark: carried:
  PARALLEL
  for (int i = 0; i < n; i++)
    p[at + 5 * i + 5] = p[at + i] + 1;
}

void one_bound_for_both(int *p, int n) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} warning: cannot apply 'parallel': the loop carries
  // CHECK: :[[@LINE+2]]:3: remark: carried:
  PARALLEL
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      p[3 * i + j] += j;
}

void three_columns(int a[][3], int n, int m) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} remark: applied 'parallel', behind {{.*}} each row
  // CHECK: :[[@LINE+2]]:3: remark: parallel if each row of 'a' fits its stride of 3 elements
  PARALLEL
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] += j;
}

void corner(int a[][4], int n) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} remark: applied 'parallel', behind {{.*}} each row
  // CHECK: :[[@LINE+2]]:3: remark: parallel if each row of 'a' fits its stride of 4 elements
  PARALLEL
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] += j;
}

void flattened(int *p, int n, int m) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} remark: applied 'parallel', behind {{.*}} each row
  // CHECK: :[[@LINE+2]]:3: remark: parallel if each row of 'p' fits its stride of 4 elements
  PARALLEL
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      p[4 * i + j] += j;
}

void first_column(int a[][100], int n) {
  // DIRECTED: :[[@LINE+2]]:{{.*}} remark: applied 'parallel', behind {{.*}} each row
  // CHECK: :[[@LINE+2]]:3: remark: parallel if each row of 'a' fits its stride of 100 elements
  PARALLEL
  for (int i = 1; i < n; i++)
    a[i][0] = a[0][i];
}

// The two rows meet only if one runs into the next.
void row_above(int a[][100], int k, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each row of 'a' fits its stride of 100 elements
  for (int j = 0; j < n; j++)
    a[k][j] = a[k - 1][j] * 2;
}

void row_above_of_any_length(int m, int a[][m], int k, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each row of 'a' fits its stride of
  for (int j = 0; j < n; j++)
    a[k][j] = a[k - 1][j] * 2;
}
