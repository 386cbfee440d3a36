/* Two streams in C: one writes a vector, and the other sums it. With --skip-wait nothing orders them, which
 * RUNNEL_EXECUTOR=sim reports. */
#include <runnel/runnel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { count = 1000 };

static void check(runnel_status status) {
  if (status == RUNNEL_OK) return;
  fprintf(stderr, "%s\n", runnel_message());
  exit(1);
}

static int number(int64_t begin, int64_t end, void* const* pointers, const void* arguments) {
  double* x = pointers[0];
  const double* step = arguments;
  for (int64_t i = begin; i < end; ++i) x[i] = *step * (double)i;
  return 0;
}

/* It gets x as a raw pointer, which declares nothing. */
static int sum(int64_t begin, int64_t end, void* const* pointers, const void* arguments) {
  const double* x = *(const double* const*)arguments;
  double* totals = pointers[0];
  for (int64_t k = begin; k < end; ++k) {
    totals[k] = 0;
    for (int i = 0; i < count; ++i) totals[k] += x[i];
  }
  return 0;
}

int main(int argc, char** argv) {
  runnel_executor executor = NULL;
  runnel_stream producer = NULL;
  runnel_stream consumer = NULL;
  runnel_buffer x = NULL;
  runnel_buffer total = NULL;
  check(runnel_executor_open(getenv("RUNNEL_EXECUTOR") ? "auto" : "omp", &executor)); /* C kernels run on the host */
  check(runnel_stream_create(executor, RUNNEL_PRIORITY_MEDIUM, "producer", &producer));
  check(runnel_stream_create(executor, RUNNEL_PRIORITY_HIGH, "consumer", &consumer));
  check(runnel_buffer_create(producer, count, sizeof(double), RUNNEL_SPACE_DEVICE, &x));
  check(runnel_buffer_create(consumer, 1, sizeof(double), RUNNEL_SPACE_DEVICE, &total));

  const double step = 2;
  const runnel_access writes_x = {x, RUNNEL_WRITE};
  check(runnel_parallel_for(producer, "number", count, number, &writes_x, 1, &step, sizeof step));
  if (argc < 2 || strcmp(argv[1], "--skip-wait") != 0) check(runnel_stream_wait(consumer, producer));

  const double* raw = runnel_buffer_data(x);
  const runnel_access writes_total = {total, RUNNEL_WRITE};
  check(runnel_parallel_for(consumer, "sum", 1, sum, &writes_total, 1, (const void*)&raw, sizeof raw));
  double result = 0;
  check(runnel_copy_to_host(consumer, total, &result, 1));
  check(runnel_stream_synchronize(consumer));
  printf("%g\n", result);

  runnel_buffer_release(total);
  runnel_buffer_release(x);
  runnel_stream_release(consumer);
  runnel_stream_release(producer);
  return result == count * (count - 1) ? 0 : 1;
}
