// One function for each thing that a verdict can say.

double sqrt(double);
void consume(int);

int largest(int n, const int *x) {
  int best = 0;
  for (int i = 0; i < n; i++)
    if (x[i] > best)
      best = x[i];
  return best;
}

void sum_in_memory(int n, int *total, const int *x) {
  for (int i = 0; i < n; i++)
    *total += x[i];
}

void running_total(int n, int *restrict to, const int *x) {
  int total = 0;
  for (int i = 0; i < n; i++) {
    total += x[i];
    to[i] = total;
  }
}

void prefix_sum(int n, int *a) {
  for (int i = 1; i < n; i++)
    a[i] += a[i - 1];
}

void smooth(int n, double *restrict to, const double *restrict from) {
  for (int i = 1; i < n - 1; i++)
    to[i] = from[i - 1] + from[i] + from[i + 1];
}

void padded_rows(int rows, int cols, int pitch, float *a) {
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < cols; c++)
      a[r * pitch + c] *= 2;
}

void fixed_rows(int n, float a[][100]) {
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      a[r][c] *= 2;
}

void unsigned_rows(unsigned rows, unsigned cols, float *a) {
  for (unsigned r = 0; r < rows; r++)
    for (unsigned c = 0; c < cols; c++)
      a[r * cols + c] *= 2;
}

void size_t_rows(unsigned long rows, unsigned long cols, float *a) {
  for (unsigned long r = 0; r < rows; r++)
    for (unsigned long c = 0; c < cols; c++)
      a[r * cols + c] *= 2;
}

void strided(int n, int step, float *a) {
  for (int i = 0; i < n; i++)
    a[i * step] += 1;
}

void scratch(int n, int *restrict a) {
  for (int i = 0; i < n; i++) {
    int squares[64];
    for (int j = 0; j < 64; j++)
      squares[j] = j * i;
    a[i] = squares[a[i] & 63];
  }
}

float grid[40][50];
void wavefront(void) {
  for (int r = 1; r < 40; r++)
    for (int c = 0; c < 49; c++)
      grid[r][c] = grid[r - 1][c + 1] * 2;
}

struct particle {
  float position, speed;
};
void fields(int n, struct particle *p) {
  for (int i = 0; i < n; i++)
    p[i].position = p[i + 2].position + p[i].speed;
}

void ring(char *slots) {
  for (int i = 0; i < 100; i++)
    slots[i & 3] = i;
}

void only_sometimes(int n, int *a, const int *restrict wanted) {
  for (int i = 0; i < n; i++)
    if (wanted[i])
      a[i + 1] = a[i];
}

void row_pointers(int n, float **rows) {
  for (int r = 0; r < n; r++)
    for (int c = 0; c < n; c++)
      rows[r][c] *= 2;
}

void search(int n, int *a, int key) {
  for (int i = 0; i < n; i++)
    if (a[i] == key)
      break;
    else
      a[i] = 0;
}

void calls(int n) {
  for (int i = 0; i < n; i++)
    consume(i);
}

void roots(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] = sqrt(a[i]);
}

void alternate(int n, int *a) {
  int sign = 1;
  for (int i = 0; i < n; i++) {
    a[i] = sign;
    sign = -sign;
  }
}

void add_last(int *p, int *end) {
  for (; p < end; p++)
    *p += end[-1];
}

struct node {
  struct node *next;
  int count;
  struct particle items[];
};
void open_end(int n, struct node *list) {
  for (int i = 2; i < n; i++)
    list->items[i].speed = list->items[i - 2].speed * 2;
}

union cells {
  short halves[64];
  int words[32];
  char bytes[128];
};
void in_union(union cells *u) {
  for (int i = 2; i < 32; i++)
    u->words[i] = u->words[i - 2] * 3;
}
