// Being one of the processes that mpirun or srun has started.
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"

// For rank 0 to meet the same failure, and be the only one to tell of it.
enum { PATIENCE_SECONDS = 2 };

// Open MPI's and MPICH's launchers give the number of ranks. Under PMIx it is SLURM's tasks.
static bool has_company(void) {
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    size = size ? size : getenv("PMI_SIZE");
    size = size || !getenv("PMIX_RANK") ? size : getenv("SLURM_STEP_NUM_TASKS");
    return size && strtol(size, nullptr, 10) > 1;
}

// It is on the program's own search path. Open MPI's plug-ins need its symbols to be global.
static dinn_status load_module(invocation *call) {
    void *module = dlopen(MPI_MODULE_FILE, RTLD_NOW | RTLD_GLOBAL);
    if (module && (call->mpi = dlsym(module, MPI_MODULE_SYMBOL)))
        return DINN_OK;
    misuse(
        call,
        "this is one of several ranks, but dinn was built without MPI, or that does not load (%s); "
        "--no-mpi makes each rank a run of its own",
        dlerror());
    return DINN_FAILED;
}

// MPI's threads start with every signal blocked, so that they never take one that is meant for the
// run.
dinn_status join_ranks(invocation *call) {
    if (call->options[OPTION_NO_MPI] || !has_company())
        return DINN_OK;
    sigset_t all, before;
    sigfillset(&all);
    TRY(load_module(call));
    sigprocmask(SIG_BLOCK, &all, &before);
    call->mpi->join(&call->team, &call->node);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    if (call->team.rank > 0)
        call->options[OPTION_QUIET] = "";
    return DINN_OK;
}

// Every rank reaches these ends together.
static bool is_shared(dinn_status status) {
    return status == DINN_OK || status == DINN_BLEW_UP || status == DINN_STOPPED;
}

void tell_failure(const invocation *call, dinn_status status, const char *message) {
    if (call->team.rank == 0) {
        fprintf(stderr, "dinn: %s\n", message);
    } else if (!is_shared(status)) {
        sleep(PATIENCE_SECONDS);
        fprintf(stderr, "dinn: rank %d: %s\n", call->team.rank, message);
    }
}

void leave_ranks(const invocation *call, dinn_status status) {
    if (call->mpi && is_shared(status))
        call->mpi->leave();
    else if (call->mpi)
        call->mpi->abort((int)status);
}
