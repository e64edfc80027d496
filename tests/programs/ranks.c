// An MPI job whose rank 2 has a wrong number. With an argument, that rank waits where the others do not.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int rank, size;

static double relax(int step) {
    double residual = rank == 2 ? 1e9 : 0.5 + rank / 8.0;
    int halo = rank == 2 ? 0 : 4;
    MPI_Barrier(MPI_COMM_WORLD);
    residual += step + halo; // @relax
    double sum;
    MPI_Allreduce(&residual, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // @reduce
    return sum; // @reduced
}

static void wait_for_input(void) {
    int ends[2];
    char byte;
    if (pipe(ends) == 0 && read(ends[0], &byte, 1) > 0) // @read
        puts("input");
}

static int fails(const char *when) {
    const char *wanted = getenv("RANK_FAILS");
    return rank == 1 && wanted && *wanted == *when;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double sum = relax(0) + relax(1);
    if (fails("early"))
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (argc > 1 && rank == 2)
        wait_for_input(); // @astray
    MPI_Barrier(MPI_COMM_WORLD); // @meet
    if (rank == 0)
        printf("sum %.2f of %d, secret %s\n", sum, size, getenv("OMPI_WAVEBREAK_INVITATION") ? "seen" : "unseen");
    MPI_Finalize();
    return fails("late") ? 6 : 0;
}
