// The product as most people write it. The demo builds this with hetero-cc.

void multiply_with_openacc(int n, const unsigned *a, const unsigned *b,
                           unsigned *c) {
#pragma acc kernels copyin(a[0 : n * n], b[0 : n * n]) copyout(c[0 : n * n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      unsigned sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
