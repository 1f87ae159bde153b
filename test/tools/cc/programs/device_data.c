// Plays an OpenACC runtime that has copied an array to a device. The nest must
// then stay with the compiler that knows of that copy.

#include "support.h"

enum { N = 24, CELLS = N * N };
static int a[CELLS], c[CELLS], copy[CELLS], is_present;

void *acc_deviceptr(void *host) {
  return is_present && host == (void *)c ? copy : NULL;
}

int main(void) {
  FILL(a, CELLS);
  for (is_present = 0; is_present < 2; is_present++) {
    // offloaded, 1 launch
#pragma acc kernels
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        for (int k = 0; k < N; k++)
          c[i * N + j] += a[i * N + k] * a[k * N + j];
    SHOW(c, CELLS);
  }
  return 0;
}
