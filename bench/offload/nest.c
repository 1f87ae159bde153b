// The product that race.cu times, as its author would write it for OpenACC.

void multiply(int n, const int *a, const int *b, int *c) {
#pragma acc kernels loop independent copyin(a[0 : n * n], b[0 : n * n])        \
    copyout(c[0 : n * n])
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      int sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
}
