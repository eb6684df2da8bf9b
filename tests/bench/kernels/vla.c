// Kernels on variable-length arrays: bounds and strides are symbolic.

#include <math.h>

// T[i][j][r] = the sum over k of X[i][j][k] U[r][k]
void tensor_times_matrix(int n, int m, int p, int q, double T[restrict n][m][q],
                         double X[restrict n][m][p], double U[restrict q][p]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int r = 0; r < q; r++) {
        T[i][j][r] = 0;
        for (int k = 0; k < p; k++)
          T[i][j][r] += X[i][j][k] * U[r][k];
      }
}

// A = A' in place
void transpose(int n, double A[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) {
      double t = A[i][j];
      A[i][j] = A[j][i];
      A[j][i] = t;
    }
}

// A = Q R by modified Gram-Schmidt; Q replaces A
void gram_schmidt(int m, int n, double A[m][n], double R[n][n]) {
  for (int k = 0; k < n; k++) {
    double square = 0;
    for (int i = 0; i < m; i++)
      square += A[i][k] * A[i][k];
    R[k][k] = sqrt(square);
    for (int i = 0; i < m; i++)
      A[i][k] /= R[k][k];
    for (int j = k + 1; j < n; j++) {
      R[k][j] = 0;
      for (int i = 0; i < m; i++)
        R[k][j] += A[i][k] * A[i][j];
      for (int i = 0; i < m; i++)
        A[i][j] -= R[k][j] * A[i][k];
    }
  }
}

// Solves one tridiagonal system for each row of d (Thomas)
void tridiagonal(int m, int n, double a[restrict m][n], double b[restrict m][n],
                 double c[restrict m][n], double d[restrict m][n]) {
  for (int s = 0; s < m; s++) {
    for (int i = 1; i < n; i++) {
      double w = a[s][i] / b[s][i - 1];
      b[s][i] -= w * c[s][i - 1];
      d[s][i] -= w * d[s][i - 1];
    }
    d[s][n - 1] /= b[s][n - 1];
    for (int i = n - 2; i >= 0; i--)
      d[s][i] = (d[s][i] - c[s][i] * d[s][i + 1]) / b[s][i];
  }
}

// Maxwell's equations in two dimensions, on Yee's staggered grid
void maxwell(int steps, int n, int m, double c, double ez[restrict n][m],
             double hx[restrict n][m], double hy[restrict n][m]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n - 1; i++)
      for (int j = 0; j < m - 1; j++) {
        hx[i][j] -= c * (ez[i][j + 1] - ez[i][j]);
        hy[i][j] += c * (ez[i + 1][j] - ez[i][j]);
      }
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        ez[i][j] += c * (hy[i][j] - hy[i - 1][j] - hx[i][j] + hx[i][j - 1]);
  }
}

// Multigrid's restriction to a grid half as fine, by full weighting
void coarsen(long n, double coarse[n][n], double fine[2 * n][2 * n]) {
  for (long i = 1; i < n; i++)
    for (long j = 1; j < n; j++)
      coarse[i][j] = fine[2 * i][2 * j] / 4 +
                     (fine[2 * i - 1][2 * j] + fine[2 * i + 1][2 * j] +
                      fine[2 * i][2 * j - 1] + fine[2 * i][2 * j + 1]) /
                         8 +
                     (fine[2 * i - 1][2 * j - 1] + fine[2 * i - 1][2 * j + 1] +
                      fine[2 * i + 1][2 * j - 1] + fine[2 * i + 1][2 * j + 1]) /
                         16;
}

// Gives each column mean 0 and variance 1
void standardise(int n, int m, float X[n][m], float mean[m], float spread[m]) {
  for (int j = 0; j < m; j++) {
    mean[j] = spread[j] = 0;
    for (int i = 0; i < n; i++)
      mean[j] += X[i][j] / n;
    for (int i = 0; i < n; i++)
      spread[j] += (X[i][j] - mean[j]) * (X[i][j] - mean[j]) / n;
    for (int i = 0; i < n; i++)
      X[i][j] = (X[i][j] - mean[j]) / sqrtf(spread[j]);
  }
}

// The longest palindromic subsequence of each substring
void palindrome(int n, const char s[restrict n], int L[restrict n][n]) {
  for (int i = n - 1; i >= 0; i--) {
    L[i][i] = 1;
    for (int j = i + 1; j < n; j++)
      if (s[i] == s[j])
        L[i][j] = L[i + 1][j - 1] + 2;
      else
        L[i][j] = L[i + 1][j] > L[i][j - 1] ? L[i + 1][j] : L[i][j - 1];
  }
}
