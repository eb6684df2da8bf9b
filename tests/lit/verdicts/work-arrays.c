// An array is private only if each iteration is proved to fill what it reads.
// RUN: %clang -O2 -g %listen %s 2>&1 | grep ':3: remark' | sort -t: -nk2 | FileCheck %s
// RUN: %clang -O3 -g %listen %s 2>&1 | grep ':3: remark' | sort -t: -nk2 | FileCheck %s

#define ROWS int n, int m, float y[restrict][128], const float x[restrict][128]
void use(float *);

void local(ROWS) {
  float row[128];
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'row' [
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++) row[c] = x[r][c] + 2;
    for (int c = 0; c < 127; c++) y[r][c] = row[c + 1] - row[c];
  }
}

void given(int n, int m, float *restrict y, const float *restrict x, float *restrict work) {
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'work' (with the last values copied back) [
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < m; c++) work[c] = x[r * m + c] + 2;
    for (int c = 0; c < m; c++) y[r * m + c] = work[m - 1 - c];
  }
}

void read_afterwards(ROWS) {
  float row[128];
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'row' (with the last values copied back) [
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++) row[c] = x[r][c] + 2;
    for (int c = 0; c < 128; c++) y[r][c] = row[127 - c];
  }
  use(row);
}

void in_pieces(ROWS) {
  float row[130];
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'row' [
  for (int r = 0; r < n; r++) {
    row[0] = row[129] = 0;
    for (int c = 0; c < 128; c += 2) row[c + 1] = x[r][c];
    for (int c = 127; c > 0; c -= 2) row[c + 1] = -x[r][c];
    for (int c = 0; c < 128; c++) y[r][c] = row[c] + row[c + 2];
  }
}

void recurrence(int n, int m, float *restrict y, const float *restrict x) {
  float sums[m];
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'sums' [
  for (int r = 0; r < n; r++) {
    sums[0] = 0;
    for (int c = 1; c < m; c++) sums[c] = sums[c - 1] + x[r * m + c];
    for (int c = m - 1; c >= 0; c--) y[r * m + c] = sums[c];
  }
}

void cleared(int n, int *restrict y, const int x[restrict][128]) {
  int counts[200];
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'counts' [
  for (int r = 0; r < n; r++) {
    __builtin_memset(counts, 0, sizeof counts);
    for (int c = 0; c < 128; c++) counts[x[r][c]]++;
    y[r] = counts[7];
  }
}

void copied_out(ROWS) {
  float row[128];
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'row' [
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++)
      if (x[r][c] > 0)
        row[c] = x[r][127 - c] / 3;
      else
        row[c] = 0;
    __builtin_memcpy(y[r], row, sizeof row);
  }
}

void square(int n, float y[restrict][40][40]) {
  float block[40][40];
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'block' [
  for (int b = 0; b < n; b++) {
    for (int r = 0; r < 40; r++)
      for (int c = 0; c < 40; c++) block[r][c] = y[b][r][c] * 2;
    for (int r = 0; r < 40; r++)
      for (int c = 0; c < 40; c++) y[b][r][c] = block[c][r];
  }
}

void square_of_any_size(int n, int m, float *restrict y, float *restrict block) {
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'block'
  for (int b = 0; b < n; b++) {
    for (int r = 0; r < m; r++)
      for (int c = 0; c < m; c++) block[r * m + c] = y[b] * r + c;
    for (int r = 0; r < m; r++)
      for (int c = 0; c < m; c++) y[b] = y[b] / 2 + block[c * m + r];
  }
}

struct Filter {
  float weights[128], row[128];
};

void member(ROWS, struct Filter *restrict f) {
  // CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own 'f->row'
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++) f->row[c] = x[r][c] * f->weights[c];
    for (int c = 0; c < 128; c++) y[r][c] = f->row[127 - c];
  }
}

// In each of these, an iteration may read what it has not written.

float kept[130];

void one_short(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 127; c++) kept[c] = x[r][c] + 2;
    for (int c = 0; c < 127; c++) y[r][c] = kept[c + 1];
  }
}

void read_first(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++) y[r][c] = kept[c];
    for (int c = 0; c < 128; c++) kept[c] = x[r][c] + 2;
  }
}

void read_ahead(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++)
    for (int c = 0; c < 128; c++) {
      kept[c] = x[r][c] + 2;
      y[r][c] = kept[127 - c];
    }
}

void some_elements(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++)
      if (x[r][c] > 0) kept[c] = x[r][c];
    for (int c = 0; c < 128; c++) y[r][c] = kept[c];
  }
}

void some_rows(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    if (r % 4 == 0)
      for (int c = 0; c < 128; c++) kept[c] = x[r][c] + 2;
    for (int c = 0; c < 128; c++) y[r][c] = kept[c];
  }
}

void every_other(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    for (int c = r & 1; c < 128; c += 2) kept[c] = x[r][c] + 2;
    for (int c = 0; c < 128; c++) y[r][c] = kept[c];
  }
}

void another_bound(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < m; c++) kept[c] = x[r][c] + 2;
    for (int c = 0; c < 128; c++) y[r][c] = kept[c];
  }
}

void left_early(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: {{carried|unknown}}:
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128 && x[r][c] > 0; c++) kept[c] = x[r][c];
    for (int c = 0; c < 128; c++) y[r][c] = kept[c];
  }
}

void accumulated(ROWS) {
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++) kept[c] += x[r][c];
    for (int c = 0; c < 128; c++) y[r][c] = kept[127 - c];
  }
}

// This one is what the loop computes.
void scattered(int n, const int *restrict at) {
  float result[128] = {0};
  // CHECK: :[[@LINE+1]]:3: remark: unknown:
  for (int i = 0; i < n; i++) result[at[i]] = i;
  use(result);
}

// The last store follows both arms of a test, but is not one of them: some ways skip it.
void skipped(ROWS, const int *restrict flags) {
  float row[128] = {0};
  // CHECK: :[[@LINE+1]]:3: remark: carried:
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < 128; c++) {
      if (flags[3 * r]) {
        row[c] = x[r][c];
        if (flags[3 * r + 1]) continue;
      } else if (flags[3 * r + 2])
        continue;
      row[c] = 1;
    }
    for (int c = 0; c < 128; c++) y[r][c] = row[c];
  }
}
