// Kernels on array parameters: rows have a fixed width, but bounds are
// symbolic.

#include <math.h>

enum { W = 1024 };

// The lower triangle of C += A B' + B A'
void symmetric_rank_2k(int n, int m, double C[restrict][W],
                       double A[restrict][W], double B[restrict][W]) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < m; k++)
      for (int j = 0; j <= i; j++)
        C[i][j] += A[i][k] * B[j][k] + B[i][k] * A[j][k];
}

// B = L B in place, for a lower triangular L
void triangular_product(int n, int m, double L[][W], double B[][W]) {
  for (int i = n - 1; i >= 0; i--)
    for (int j = 0; j < m; j++) {
      B[i][j] *= L[i][i];
      for (int k = 0; k < i; k++)
        B[i][j] += L[i][k] * B[k][j];
    }
}

// A = L L' in place (Cholesky), column by column
void cholesky(int n, double A[][W]) {
  for (int j = 0; j < n; j++) {
    for (int k = 0; k < j; k++)
      for (int i = j; i < n; i++)
        A[i][j] -= A[i][k] * A[j][k];
    A[j][j] = sqrt(A[j][j]);
    for (int i = j + 1; i < n; i++)
      A[i][j] /= A[j][j];
  }
}

// Solves U x = b for an upper triangular U
void back_substitution(int n, double U[][W], double x[], double b[]) {
  for (int i = n - 1; i >= 0; i--) {
    x[i] = b[i];
    for (int j = i + 1; j < n; j++)
      x[i] -= U[i][j] * x[j];
    x[i] /= U[i][i];
  }
}

// Poisson's equation, by Jacobi sweeps between two grids
void jacobi(int steps, int n, double u[][W], double v[][W], double f[][W]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] +
                          u[i][j + 1] - f[i][j]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[i][j] = 0.25 * (v[i - 1][j] + v[i + 1][j] + v[i][j - 1] +
                          v[i][j + 1] - f[i][j]);
  }
}

// Laplace's equation, by over-relaxation of the red points and then the black
void red_black(int steps, int n, double omega, double u[][W]) {
  for (int t = 0; t < steps; t++)
    for (int colour = 0; colour < 2; colour++)
      for (int i = 1; i < n - 1; i++)
        for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
          u[i][j] +=
              omega *
              (0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) -
               u[i][j]);
}

// The covariance of m variables over n samples
void covariance(int n, int m, double X[restrict][W], double S[restrict][W],
                double mean[restrict]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      mean[j] += X[i][j] / n;
  for (int a = 0; a < m; a++)
    for (int b = 0; b <= a; b++) {
      S[a][b] = 0;
      for (int i = 0; i < n; i++)
        S[a][b] += (X[i][a] - mean[a]) * (X[i][b] - mean[b]);
      S[a][b] /= n - 1;
      S[b][a] = S[a][b];
    }
}

// The edit distance between two strings (Levenshtein)
void edit_distance(int n, int m, const char *s, const char *t, int D[][W]) {
  for (int i = 1; i <= n; i++) {
    D[i][0] = i;
    for (int j = 1; j <= m; j++) {
      int gap = 1 + (D[i - 1][j] < D[i][j - 1] ? D[i - 1][j] : D[i][j - 1]);
      int swap = D[i - 1][j - 1] + (s[i - 1] != t[j - 1]);
      D[i][j] = gap < swap ? gap : swap;
    }
  }
}
