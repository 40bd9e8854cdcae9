// MPI only carries bytes: its own sums have no fixed order or direction of rounding. Its errors
// are left fatal, which ends every rank.
#include "mpi/module.h"

#include <mpi.h>

enum { MOST_BYTES = 1 << 30 }; // in a message, whose count is an int

static int next_count(size_t *left) {
    size_t count = *left < MOST_BYTES ? *left : MOST_BYTES;
    *left -= count;
    return (int)count;
}

static bool exchange(void *context, int to, const void *sent, size_t sent_bytes, int from,
                     void *received, size_t received_bytes) {
    for (size_t done = 0; sent_bytes || received_bytes; done += MOST_BYTES) {
        int out = next_count(&sent_bytes), in = next_count(&received_bytes);
        MPI_Sendrecv((const char *)sent + (out ? done : 0), out, MPI_BYTE, out ? to : MPI_PROC_NULL,
                     0, (char *)received + (in ? done : 0), in, MPI_BYTE, in ? from : MPI_PROC_NULL,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return true;
}

static void join(dinn_team *team, node_place *place) {
    int provided;
    MPI_Comm node;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    *team = (dinn_team){.exchange = exchange};
    MPI_Comm_rank(MPI_COMM_WORLD, &team->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team->size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place->rank);
    MPI_Comm_size(node, &place->size);
    MPI_Comm_free(&node);
}

static void leave(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void abort_all(int exit_code) { MPI_Abort(MPI_COMM_WORLD, exit_code); }

const mpi_module dinn_mpi_module = {join, leave, abort_all};
