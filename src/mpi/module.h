// What the program asks of MPI. It is a module of its own, which is loaded only under a launcher,
// so that dinn starts without MPI's libraries and the module can be built for each cluster's own.
#ifndef DINN_MPI_MODULE_H
#define DINN_MPI_MODULE_H

#include "dinn.h"

#define MPI_MODULE_FILE "libdinn-mpi.so"
#define MPI_MODULE_SYMBOL "dinn_mpi_module"

// This process among those of its machine.
typedef struct {
    int rank, size;
} node_place;

typedef struct {
    void (*join)(dinn_team *team, node_place *place);
    // Waits for every rank to leave.
    void (*leave)(void);
    // Ends every rank.
    void (*abort)(int exit_code);
} mpi_module;

#endif
