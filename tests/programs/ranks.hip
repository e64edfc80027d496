// An MPI job with a GPU for each rank. With an argument, rank 2 never raises the flag that the others' kernels wait for.
#define OMPI_SKIP_MPICXX
#include <hip/hip_runtime.h>
#include <mpi.h>
#include <unistd.h>

__global__ void scale(float *values, float factor) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float scaled = i * factor;
    values[i] = scaled; // @scale
}

__global__ void await(volatile int *flag) {
    while (*flag == 0) {} // @spin
}

int main(int argc, char **argv) {
    int rank, ends[2], *flag;
    float *values;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (hipMalloc(&values, 128 * sizeof(float)) || hipHostMalloc(&flag, sizeof(int)))
        return 1;
    scale<<<2, 64>>>(values, rank == 2 ? -1 : 0.5);
    if (hipDeviceSynchronize())
        return 1;

    *flag = argc == 1;
    if (rank != 2)
        await<<<1, 64>>>(flag);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && rank == 2 && pipe(ends) == 0) // @astray
        return read(ends[0], flag, 1);            // @read
    if (hipDeviceSynchronize())                   // @wait
        return 1;
    MPI_Finalize();
    printf("rank %d is done\n", rank);
}
