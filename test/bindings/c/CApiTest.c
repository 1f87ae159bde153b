// The C API, from C99. Usage: hetero-c-api-test ARTIFACT, of Product.mlir

#include "hetero/c_api.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, const char *what, int line) {
  if (holds)
    return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, what,
          hetero_last_error());
  exit(1);
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == HETERO_OK)
#define FAILS(status, call, words)                                             \
  CHECK((call) == (status) && strstr(hetero_last_error(), words) != NULL)
#define REFUSED(call, words) FAILS(HETERO_INVALID_ARGUMENT, call, words)

static hetero_device *host;
static hetero_queue *queue;

static const float valuesA[] = {1, 2, 3, 4, 5, 6},
                   valuesB[] = {1, 0, 0, 1, 1, 1};
static const int64_t sizesA[] = {2, 3}, sizesB[] = {3, 2}, sizesC[] = {2, 2};
static hetero_tensor *a, *b;

static int holds(const hetero_tensor *tensor, float w, float x, float y,
                 float z) {
  float found[4];
  OK(hetero_tensor_read(tensor, found, sizeof found));
  return found[0] == w && found[1] == x && found[2] == y && found[3] == z;
}

/// Whether the kernel gives A B, in a tensor whose sizes it is asked for.
static int multiplies(const hetero_kernel *kernel) {
  const hetero_input inputs[] = {{.as.tensor = a}, {.as.tensor = b}};
  int64_t sizes[2];
  hetero_tensor *c;
  OK(hetero_kernel_output_sizes(kernel, 0, inputs, 2, 2, sizes));
  OK(hetero_tensor_create(HETERO_F32, 2, sizes, &c));
  OK(hetero_launch(queue, kernel, inputs, 2, &c, 1, NULL));
  int isRight = holds(c, 4, 5, 10, 11);
  hetero_tensor_release(c);
  return isRight;
}

static void listsDevices(void) {
  size_t count;
  hetero_device *device;
  const hetero_device_info *info;
  OK(hetero_device_count(&count));
  OK(hetero_device_at(count - 1, &device));
  OK(hetero_device_describe(device, &info));
  CHECK(strcmp(info->name, "host") == 0 && strcmp(info->problem, "") == 0);
  CHECK(info->compute_units > 0 && info->memory_bytes > 0);
  hetero_device_release(device);

  FAILS(HETERO_DEVICE_NOT_FOUND, hetero_device_at(count, &device), "no device");
  CHECK(device == NULL);
  FAILS(HETERO_DEVICE_NOT_FOUND, hetero_device_named("tpu", &device), "'tpu'");
}

/// The result is column-major, in the second half of a buffer, and is also C.
static void scalesOn(const hetero_device *device) {
  const int64_t strides[] = {1, 2};
  const float old[] = {1, 2, 3, 4};
  hetero_queue *own;
  hetero_kernel *kernel;
  hetero_buffer *buffer;
  hetero_tensor *c;
  hetero_event *done;
  OK(hetero_queue_create(device, &own));
  OK(hetero_jit_gemm(device, HETERO_F32, HETERO_F32, HETERO_F32,
                     HETERO_GEMM_ALPHA | HETERO_GEMM_BETA, &kernel));
  OK(hetero_buffer_create(device, 2 * sizeof old, &buffer));
  OK(hetero_tensor_in_buffer(buffer, 4, HETERO_F32, 2, sizesC, strides, &c));
  OK(hetero_tensor_write(c, old, sizeof old));
  const hetero_input inputs[] = {{.as.tensor = a},
                                 {.as.tensor = b},
                                 {HETERO_INPUT_REAL, .as.real = 0.5},
                                 {HETERO_INPUT_INTEGER, .as.integer = 10},
                                 {.as.tensor = c}};
  OK(hetero_launch(own, kernel, inputs, 5, &c, 1, &done));
  hetero_kernel_release(kernel);
  hetero_buffer_release(buffer);
  OK(hetero_event_wait(done));
  CHECK(holds(c, 12, 22.5F, 35, 45.5F));
  hetero_event_release(done);
  hetero_tensor_release(c);
  hetero_queue_release(own);
}

static void runsOnEveryDevice(void) {
  size_t count;
  OK(hetero_device_count(&count));
  for (size_t index = 0; index < count; ++index) {
    hetero_device *device;
    const hetero_device_info *info;
    OK(hetero_device_at(index, &device));
    OK(hetero_device_describe(device, &info));
    if (info->problem[0] == '\0')
      scalesOn(device);
    hetero_device_release(device);
  }
}

static void multipliesABatchInWrappedMemory(void) {
  const int64_t row[] = {2, 1, 2}, column[] = {2, 2, 1}, one[] = {2, 1, 1};
  int8_t values[] = {1, 2, 3, -4};
  int32_t squares[2];
  hetero_kernel *kernel;
  hetero_buffer *buffer;
  hetero_tensor *x, *y, *result;
  OK(hetero_jit_gemm(host, HETERO_I8, HETERO_I8, HETERO_I32,
                     HETERO_GEMM_BATCHED, &kernel));
  OK(hetero_buffer_wrap(host, values, sizeof values, &buffer));
  OK(hetero_tensor_in_buffer(buffer, 0, HETERO_I8, 3, row, NULL, &x));
  OK(hetero_tensor_in_buffer(buffer, 0, HETERO_I8, 3, column, NULL, &y));
  OK(hetero_tensor_borrow(squares, HETERO_I32, 3, one, NULL, &result));
  const hetero_input inputs[] = {{.as.tensor = x}, {.as.tensor = y}};
  OK(hetero_launch(queue, kernel, inputs, 2, &result, 1, NULL));
  OK(hetero_queue_finish(queue));
  CHECK(squares[0] == 5 && squares[1] == 25);
  hetero_tensor_release(x);
  hetero_tensor_release(y);
  hetero_tensor_release(result);
  hetero_buffer_release(buffer);
  hetero_kernel_release(kernel);
}

static void compilesText(void) {
  const char text[] =
      "func.func @f(%a: tensor<?x3xf32>, %b: tensor<3x2xf32>)"
      "    -> tensor<?x2xf32> {"
      "  %c = hetero.gemm %a, %b"
      "      : tensor<?x3xf32>, tensor<3x2xf32> -> tensor<?x2xf32>"
      "  return %c : tensor<?x2xf32>"
      "} and what lies past the given length";
  size_t length = (size_t)(strchr(text, '}') + 1 - text);
  hetero_kernel *kernel;
  const hetero_signature *signature;
  OK(hetero_jit(host, text, length, NULL, &kernel));
  CHECK(multiplies(kernel));
  OK(hetero_kernel_describe(kernel, &signature));
  CHECK(signature->input_count == 2 && signature->output_count == 1);
  const hetero_parameter *first = signature->inputs[0];
  CHECK(first->type == HETERO_F32 && !first->is_scalar && first->rank == 2);
  CHECK(first->sizes[0] == -1 && first->sizes[1] == 3);
  hetero_kernel_release(kernel);

  hetero_jit_options options = {sizeof options, .source_name = "mine.mlir"};
  FAILS(HETERO_INVALID_PROGRAM, hetero_jit(host, text, 20, &options, &kernel),
        "mine.mlir:1:");
  CHECK(kernel == NULL);
  options.schedule = "no_such_field = 1";
  FAILS(HETERO_INVALID_PROGRAM,
        hetero_jit(host, text, length, &options, &kernel), "no_such_field");
  options.entry = "absent";
  CHECK(hetero_jit(host, text, length, &options, &kernel) != HETERO_OK);
  CHECK(strstr(hetero_last_error(), "absent") != NULL);
  options.struct_size = 0;
  REFUSED(hetero_jit(host, text, length, &options, &kernel), "struct_size");
}

static void loadsAnArtifact(const char *path) {
  static char bytes[1 << 20];
  hetero_kernel *kernel;
  OK(hetero_load_file(host, path, &kernel));
  CHECK(multiplies(kernel));
  hetero_kernel_release(kernel);

  FILE *file = fopen(path, "rb");
  CHECK(file != NULL);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  OK(hetero_load(host, bytes, size, &kernel));
  bytes[size / 2] ^= 1; // The kernel no longer needs them.
  CHECK(multiplies(kernel));
  hetero_kernel_release(kernel);
  FAILS(HETERO_INVALID_PROGRAM, hetero_load(host, bytes, size, &kernel),
        "hetero_load: ");
  REFUSED(hetero_load_file(host, "no/such/file", &kernel), "no/such/file");
}

static void refusesNull(void) {
  const hetero_type f32 = HETERO_F32;
  const hetero_device_info *info;
  const hetero_signature *signature;
  hetero_device *device;
  hetero_queue *other;
  hetero_buffer *buffer;
  hetero_tensor *tensor;
  hetero_kernel *kernel;
  float value;
  REFUSED(hetero_device_best(NULL), "null");
  REFUSED(hetero_device_named(NULL, &device), "'name' is null");
  REFUSED(hetero_device_count(NULL), "'count' is null");
  REFUSED(hetero_device_describe(NULL, &info), "'device' is null");
  REFUSED(hetero_device_describe(host, NULL), "'info' is null");
  REFUSED(hetero_queue_create(NULL, &other), "'device' is null");
  REFUSED(hetero_queue_wrap(NULL, NULL, &other), "'device' is null");
  REFUSED(hetero_queue_finish(NULL), "hetero_queue_finish: 'queue' is null");
  REFUSED(hetero_event_wait(NULL), "'event' is null");
  REFUSED(hetero_buffer_create(NULL, 4, &buffer), "'device' is null");
  REFUSED(hetero_buffer_wrap(host, NULL, 4, &buffer), "null");
  REFUSED(hetero_tensor_borrow(NULL, f32, 2, sizesA, NULL, &tensor), "null");
  REFUSED(hetero_tensor_create(f32, 2, NULL, &tensor), "'sizes' is null");
  REFUSED(hetero_tensor_in_buffer(NULL, 0, f32, 0, NULL, NULL, &tensor),
          "null");
  REFUSED(hetero_tensor_read(NULL, &value, 4), "'tensor' is null");
  REFUSED(hetero_tensor_read(a, NULL, sizeof valuesA), "null");
  REFUSED(hetero_tensor_write(NULL, &value, 4), "'tensor' is null");
  REFUSED(hetero_jit(host, NULL, 0, NULL, &kernel), "'mlir' is null");
  REFUSED(hetero_jit(NULL, "", 0, NULL, &kernel), "'device' is null");
  REFUSED(hetero_jit_gemm(NULL, f32, f32, f32, 0, &kernel), "'device' is null");
  REFUSED(hetero_load(host, NULL, 4, &kernel), "'artifact' is null");
  REFUSED(hetero_load_file(host, NULL, &kernel), "'path' is null");
  REFUSED(hetero_kernel_describe(NULL, &signature), "'kernel' is null");
  REFUSED(hetero_kernel_output_sizes(NULL, 0, NULL, 0, 0, NULL), "'kernel'");
  REFUSED(hetero_launch(queue, NULL, NULL, 0, NULL, 0, NULL), "'kernel'");
  hetero_device_release(NULL);
  hetero_kernel_release(NULL);
}

static void refusesBadValues(void) {
  const int64_t nine[9] = {0}, negative[] = {-1};
  const hetero_type f32 = HETERO_F32;
  hetero_tensor *tensor, *none = NULL;
  hetero_buffer *buffer;
  hetero_kernel *kernel;
  int64_t sizes[1];
  REFUSED(hetero_tensor_create(99, 2, sizesA, &tensor), "99 is no hetero_type");
  REFUSED(hetero_tensor_create(f32, 9, nine, &tensor), "9");
  REFUSED(hetero_tensor_create(f32, 1, negative, &tensor), "-1");
  REFUSED(hetero_tensor_write(a, valuesA, sizeof valuesA), "const");
  FAILS(HETERO_OUT_OF_MEMORY,
        hetero_buffer_create(host, (size_t)1 << 60, &buffer), "bytes");
  REFUSED(hetero_jit_gemm(host, f32, f32, f32, 64, &kernel), "64");
  REFUSED(hetero_jit_gemm(host, f32, f32, f32,
                          HETERO_GEMM_TF32 | HETERO_GEMM_F32X, &kernel),
          "exclude");

  OK(hetero_jit_gemm(host, f32, f32, f32, 0, &kernel));
  hetero_input inputs[] = {{.as.tensor = a}, {.as.tensor = b}};
  REFUSED(hetero_launch(NULL, kernel, inputs, 2, &a, 1, NULL), "'queue'");
  REFUSED(hetero_launch(queue, kernel, NULL, 2, &a, 1, NULL), "'inputs'");
  REFUSED(hetero_launch(queue, kernel, inputs, 2, NULL, 1, NULL), "'outputs'");
  REFUSED(hetero_launch(queue, kernel, inputs, 2, &none, 1, NULL), "output 0");
  REFUSED(hetero_kernel_output_sizes(kernel, 0, inputs, 2, 1, sizes), "rank 2");
  inputs[1].kind = 7;
  REFUSED(hetero_launch(queue, kernel, inputs, 2, &a, 1, NULL), "kind 7");
  hetero_kernel_release(kernel);
}

static void *failElsewhere(void *unused) {
  CHECK(strcmp(hetero_last_error(), "") == 0);
  REFUSED(hetero_event_wait(NULL), "'event'");
  return unused;
}

static void keepsAMessageForEachThread(void) {
  pthread_t thread;
  REFUSED(hetero_queue_finish(NULL), "'queue'");
  CHECK(pthread_create(&thread, NULL, failElsewhere, NULL) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
  OK(hetero_queue_finish(queue));
  CHECK(strstr(hetero_last_error(), "'queue'") != NULL);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  OK(hetero_device_named("host", &host));
  OK(hetero_queue_create(host, &queue));
  OK(hetero_tensor_borrow_const(valuesA, HETERO_F32, 2, sizesA, NULL, &a));
  OK(hetero_tensor_borrow_const(valuesB, HETERO_F32, 2, sizesB, NULL, &b));

  listsDevices();
  runsOnEveryDevice();
  multipliesABatchInWrappedMemory();
  compilesText();
  refusesNull();
  refusesBadValues();
  keepsAMessageForEachThread();
  loadsAnArtifact(argv[1]);

  hetero_tensor_release(a);
  hetero_tensor_release(b);
  hetero_queue_release(queue);
  hetero_device_release(host);
  return 0;
}
