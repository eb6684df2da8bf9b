// Each fix that is offered here must work, and none may be offered for a "no_fix" function.

double sqrt(double);
void keep(float *);
float table[100];
struct buffer {
  float *data;
};

void two_inputs(int n, float *out, const float *a, const float *b) {
  for (int i = 0; i < n; i++)
    out[i] = a[i] + b[i];
}

void two_outputs(int n, float *low,
                 float *high, const float *in) {
  for (int i = 0; i < n; i++) {
    low[i] = in[i] - 1;
    high[i] = in[i] + 1;
  }
}

void into_global(const float *in) {
  for (int i = 0; i < 100; i++)
    table[i] += in[i];
}

void from_member(int n, float *out, const struct buffer *in) {
  for (int i = 0; i < n; i++)
    out[i] += in->data[i];
}

float dot(int n, const float *x, const float *y) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}

void roots(int n, double *a) {
  for (int i = 0; i < n; i++)
    a[i] = sqrt(a[i]);
}

void no_fix_for_members(int n, struct buffer *out, const struct buffer *in) {
  for (int i = 0; i < n; i++)
    out->data[i] += in->data[i];
}

void no_fix_for_a_copy_in_a_struct(int n, struct buffer out, struct buffer in) {
  float *to = out.data, *from = in.data;
  for (int i = 0; i < n; i++)
    to[i] += from[i];
}

void no_fix_once_it_escapes(int n, float *out, const struct buffer *in) {
  keep(out);
  for (int i = 0; i < n; i++)
    out[i] += in->data[i];
}

void no_fix_with_another_call(int n, double *a) {
  for (int i = 0; i < n; i++) {
    a[i] = sqrt(a[i]);
    keep(table);
  }
}

void no_fix_within_one_array(int n, float *low, float *high) {
  if (low < high)
    for (int i = 0; i < n; i++)
      low[i] += high[i];
}
