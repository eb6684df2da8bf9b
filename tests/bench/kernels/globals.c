// Kernels on global arrays of fixed size: every bound and stride is a constant.

enum { N = 512, SIDE = 64, STEPS = 50, TAPS = 5 };

double A[N][N], B[N][N], C[N][N];
double x[N], y[N], u[N], v[N];
double cube[SIDE][SIDE][SIDE], next[SIDE][SIDE][SIDE];
double taps[TAPS][TAPS];
int dist[N][N], cost[N][N], dims[N + 1];

// C = alpha A B + beta C
void matrix_product(double alpha, double beta) {
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++)
      C[i][j] *= beta;
    for (int k = 0; k < N; k++)
      for (int j = 0; j < N; j++)
        C[i][j] += alpha * A[i][k] * B[k][j];
  }
}

// u = A x and v = A' y, in one sweep over A
void product_and_transposed_product(void) {
  for (int i = 0; i < N; i++) {
    u[i] = 0;
    for (int j = 0; j < N; j++) {
      u[i] += A[i][j] * x[j];
      v[j] += A[i][j] * y[i];
    }
  }
}

// A = L U in place, by Gaussian elimination without pivoting
void lu(void) {
  for (int k = 0; k < N; k++)
    for (int i = k + 1; i < N; i++) {
      A[i][k] /= A[k][k];
      for (int j = k + 1; j < N; j++)
        A[i][j] -= A[i][k] * A[k][j];
    }
}

// Laplace's equation, by Gauss-Seidel sweeps of the nine-point stencil
void gauss_seidel(void) {
  for (int t = 0; t < STEPS; t++)
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++)
        A[i][j] =
            0.2 * (A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]) +
            0.05 * (A[i - 1][j - 1] + A[i - 1][j + 1] + A[i + 1][j - 1] +
                    A[i + 1][j + 1]);
}

// The heat equation in three dimensions, by explicit Euler steps
void heat(double r) {
  for (int t = 0; t < STEPS; t++) {
    for (int i = 1; i < SIDE - 1; i++)
      for (int j = 1; j < SIDE - 1; j++)
        for (int k = 1; k < SIDE - 1; k++)
          next[i][j][k] =
              (1 - 6 * r) * cube[i][j][k] +
              r * (cube[i - 1][j][k] + cube[i + 1][j][k] + cube[i][j - 1][k] +
                   cube[i][j + 1][k] + cube[i][j][k - 1] + cube[i][j][k + 1]);
    for (int i = 1; i < SIDE - 1; i++)
      for (int j = 1; j < SIDE - 1; j++)
        for (int k = 1; k < SIDE - 1; k++)
          cube[i][j][k] = 0.5 * (cube[i][j][k] + next[i][j][k]);
  }
}

// B = A convolved with taps
void convolution(void) {
  for (int i = 0; i <= N - TAPS; i++)
    for (int j = 0; j <= N - TAPS; j++) {
      B[i][j] = 0;
      for (int p = 0; p < TAPS; p++)
        for (int q = 0; q < TAPS; q++)
          B[i][j] += taps[p][q] * A[i + TAPS - 1 - p][j + TAPS - 1 - q];
    }
}

// Shortest paths between all pairs (Floyd and Warshall)
void shortest_paths(void) {
  for (int k = 0; k < N; k++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        if (dist[i][k] + dist[k][j] < dist[i][j])
          dist[i][j] = dist[i][k] + dist[k][j];
}

// The cheapest order in which to multiply a chain of matrices
void matrix_chain(void) {
  for (int span = 1; span < N; span++)
    for (int i = 0; i + span < N; i++) {
      int j = i + span;
      cost[i][j] = 1 << 30;
      for (int k = i; k < j; k++) {
        int c =
            cost[i][k] + cost[k + 1][j] + dims[i] * dims[k + 1] * dims[j + 1];
        if (c < cost[i][j])
          cost[i][j] = c;
      }
    }
}
