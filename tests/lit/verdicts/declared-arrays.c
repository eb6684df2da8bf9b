// No example has a subscript that has left its array for the next one, or a copy of negative size.
// RUN: clang -O2 -g -fplugin=%plugin -fpass-plugin=%plugin -Rpass-analysis=myAnalysis -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s

struct Pair {
  int a[100], b[100];
};
double grid[20][100];

void members(struct Pair *s, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}parallel if 's->a[i]' and 's->b[i]' do not overlap
  for (int i = 0; i < n; i++)
    s->a[i] = s->b[i] + 1;
}

void rows(int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}parallel if
  for (int i = 0; i < n; i++)
    grid[5][i] = grid[11][i] + 1;
}

void asked(struct Pair *s, int n) {
  // CHECK-DAG: cannot apply 'reverse': could not prove
#pragma xTool reverse
  for (int i = 0; i < n; i++)
    s->a[i] = s->b[i] + 1;
}

void one_member(struct Pair *s, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}carried
  for (int i = 0; i < n; i++)
    if (i > 0)
      s->b[i] = s->b[i - 1] + 1;
}

void one_array(int *p, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}carried
  for (int i = 0; i < n; i++)
    p[i] = p[i + 100] + 1;
}

struct Open {
  int head[4], tail[];
};

void flexible(struct Open *s, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}carried
  for (int i = 0; i < n; i++)
    s->tail[i + 4] = s->tail[i] + 1;
}

void starts_in_the_member_before(struct Pair *s, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}carried
  for (int i = 0; i < n; i++)
    s->b[i] = i >= 80 ? s->b[i - 80] + 1 : 0;
}

void as_bytes(struct Pair *s, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}carried
  for (int i = 0; i < n; i++)
    ((char *)s)[i + 400] = ((char *)s)[i] + 1;
}

void through_all_rows(void) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}carried
  for (int i = 0; i < 1900; i++)
    ((double *)grid)[i + 100] = ((double *)grid)[i] + 1;
}

void no_negative_size(char *restrict out, const char *restrict line, int width, int n) {
  // CHECK-DAG: :[[@LINE+1]]:3: {{.*}}{{parallel|unknown}}
  for (int j = 0; j < n; j++) {
    out[j * (width + 1)] = 1;
    __builtin_memcpy(out + j * (width + 1) + 1, line, width);
  }
}
