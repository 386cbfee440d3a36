/* A Runnel kernel fills the next right-hand side, in PETSc's own memory, while PETSc solves for the present one. */
#include <petscksp.h>
#include <runnel/runnel.h>

#define RUNNEL_CALL(call) PetscCheck((call) == RUNNEL_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", runnel_message())

enum { rows = 100000, steps = 4 };

/* The row sums of the matrix, times a level, so that every entry of the solution is that level. */
static int load(int64_t begin, int64_t end, void* const* pointers, const void* arguments) {
  PetscScalar* b = pointers[0];
  const PetscScalar* level = arguments;
  for (int64_t i = begin; i < end; ++i) b[i] = *level * (i == 0 || i == rows - 1 ? 3 : 2);
  return 0;
}

static PetscErrorCode assemble(Mat* a) {
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, rows, 3, NULL, a));
  for (PetscInt i = 0; i < rows; ++i) {
    const PetscInt columns[] = {i - 1, i, i + 1 < rows ? i + 1 : -1}; /* PETSc skips a negative column */
    const PetscScalar values[] = {-1, 4, -1};
    PetscCall(MatSetValues(*a, 1, &i, 3, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
  return MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY);
}

/* The vector's array stays lent until finish_loading. */
static PetscErrorCode start_loading(runnel_stream stream, Vec b, PetscScalar level, PetscScalar** array) {
  runnel_executor executor = NULL;
  runnel_access access = {NULL, RUNNEL_WRITE};
  PetscCall(VecGetArrayWrite(b, array));
  RUNNEL_CALL(runnel_stream_executor(stream, &executor));
  RUNNEL_CALL(runnel_buffer_borrow(executor, *array, rows, sizeof **array, &access.buffer));
  RUNNEL_CALL(runnel_parallel_for(stream, "load", rows, load, &access, 1, &level, sizeof level));
  runnel_buffer_release(access.buffer);
  return 0;
}

static PetscErrorCode finish_loading(runnel_stream stream, Vec b, PetscScalar** array) {
  RUNNEL_CALL(runnel_stream_synchronize(stream));
  return VecRestoreArrayWrite(b, array);
}

static PetscErrorCode solve_and_check(KSP solver, Vec b, Vec x, PetscScalar level) {
  PetscReal error = 0;
  PetscCall(KSPSolve(solver, b, x));
  PetscCall(VecShift(x, -level));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCheck(error < 1e-6, PETSC_COMM_SELF, PETSC_ERR_PLIB, "the solution is off by %g", (double)error);
  return PetscPrintf(PETSC_COMM_SELF, "level %g: error %.1e\n", (double)PetscRealPart(level), (double)error);
}

int main(int argc, char** argv) {
  Mat a = NULL;
  Vec x = NULL;
  Vec* b = NULL;
  KSP solver = NULL;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(assemble(&a));
  PetscCall(MatCreateVecs(a, &x, NULL));
  PetscCall(VecDuplicateVecs(x, 2, &b));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &solver));
  PetscCall(KSPSetOperators(solver, a, a));

  runnel_executor executor = NULL;
  runnel_stream stream = NULL;
  RUNNEL_CALL(runnel_executor_open("omp", &executor));
  RUNNEL_CALL(runnel_stream_create(executor, RUNNEL_PRIORITY_MEDIUM, "loads", &stream));
  for (int step = 0; step <= steps; ++step) {
    PetscScalar* array = NULL;
    if (step < steps) PetscCall(start_loading(stream, b[step % 2], step + 1, &array));
    if (step > 0) PetscCall(solve_and_check(solver, b[(step - 1) % 2], x, step));
    if (step < steps) PetscCall(finish_loading(stream, b[step % 2], &array));
  }

  runnel_stream_release(stream);
  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroyVecs(2, &b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&a));
  return PetscFinalize();
}
