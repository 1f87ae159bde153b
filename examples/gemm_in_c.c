// Multiplies two matrices through the C API.

#include <hetero/c_api.h>

#include <stdio.h>
#include <stdlib.h>

static void check(hetero_status status) {
  if (status != HETERO_OK) {
    fprintf(stderr, "%s\n", hetero_last_error());
    exit(1);
  }
}

static hetero_tensor *matrix(float *data, int64_t rows, int64_t columns) {
  const int64_t sizes[] = {rows, columns};
  hetero_tensor *tensor;
  check(hetero_tensor_borrow(data, HETERO_F32, 2, sizes, NULL, &tensor));
  return tensor;
}

int main(void) {
  float hostA[] = {1, 2, 3, 4, 5, 6}, hostB[] = {1, 0, 0, 1, 1, 1}, hostC[4];
  hetero_tensor *a = matrix(hostA, 2, 3);
  hetero_tensor *b = matrix(hostB, 3, 2);
  hetero_tensor *c = matrix(hostC, 2, 2);

  hetero_device *device;
  hetero_queue *queue;
  hetero_kernel *gemm;
  check(hetero_device_best(&device));
  check(hetero_queue_create(device, &queue));
  check(hetero_jit_gemm(device, HETERO_F32, HETERO_F32, HETERO_F32, 0, &gemm));

  const hetero_input inputs[] = {{.as.tensor = a}, {.as.tensor = b}};
  check(hetero_launch(queue, gemm, inputs, 2, &c, 1, NULL));
  check(hetero_queue_finish(queue));
  printf("%g %g %g %g\n", hostC[0], hostC[1], hostC[2], hostC[3]);

  hetero_kernel_release(gemm);
  hetero_queue_release(queue);
  hetero_device_release(device);
  hetero_tensor_release(a);
  hetero_tensor_release(b);
  hetero_tensor_release(c);
  return 0;
}
