// Choosing a backend, and saying what was chosen.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

// With no backend named, a device is one of CUDA's.
dinn_status backend_options(dinn_backend_options *options, invocation *call) {
    size_t threads = 0, device = 0;
    TRY(whole_option(&threads, call, OPTION_THREADS, 1, 1024));
    TRY(whole_option(&device, call, OPTION_DEVICE, 0, 1023));
    const char *name = call->options[OPTION_BACKEND];
    if (call->options[OPTION_DEVICE] && (!name || strcmp(name, "auto") == 0))
        name = "cuda";
    else if (call->options[OPTION_DEVICE] && strcmp(name, "cuda") != 0 &&
             strcmp(name, "opencl") != 0)
        return misuse(call, "--device chooses a card of cuda or opencl, not of '%s'", name);
    *options = (dinn_backend_options){name, call->options[OPTION_VARIANT], (int)threads,
                                      .device = (int)device};
    return DINN_OK;
}

void say_backend_note(invocation *call) {
    const char *note = dinn_backend_describe(call->backend).note;
    if (note && strcmp(note, call->note) != 0) {
        say(call, "note: %s\n", note);
        snprintf(call->note, sizeof call->note, "%s", note);
    }
}

// Ranks that are not bound to cores of their own share out the machine's. 0 leaves it to the
// library.
static int threads_of_a_rank(node_place node) {
    cpu_set_t allowed;
    if (node.size <= 1 || getenv("OMP_NUM_THREADS") ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 0;
    int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / node.size;
    return CPU_COUNT(&allowed) <= share ? 0 : share > 0 ? share : 1;
}

// The ranks of a machine take its cards in turn.
static dinn_status take_own_card(dinn_backend_options *wanted, invocation *call) {
    dinn_backend_info first = dinn_backend_describe(call->backend);
    if (call->options[OPTION_DEVICE] || first.devices <= 1 || call->node.rank % first.devices == 0)
        return DINN_OK;
    char name[32];
    snprintf(name, sizeof name, "%s", first.name);
    dinn_backend_close(call->backend);
    call->backend = nullptr;
    wanted->device = call->node.rank % first.devices;
    dinn_backend_options own = *wanted;
    own.name = name;
    return dinn_backend_open(&call->backend, &own);
}

dinn_status open_backend(invocation *call, bool ieee_only) {
    dinn_backend_options wanted = {0};
    TRY(backend_options(&wanted, call));
    wanted.ieee_only = ieee_only;
    wanted.threads = wanted.threads ? wanted.threads : threads_of_a_rank(call->node);
    TRY(dinn_backend_open(&call->backend, &wanted));
    TRY(take_own_card(&wanted, call));
    dinn_backend_info info = dinn_backend_describe(call->backend);
    if (call->mpi)
        say(call, "%d ranks share each batch; the first has this ", call->team.size);
    if (info.device)
        say(call, "backend: %s (%s), device %d: %s\n", info.name, info.variant, wanted.device,
            info.device);
    else
        say(call, "backend: %s (%s), %d thread%s\n", info.name, info.variant, info.threads,
            info.threads == 1 ? "" : "s");
    say_backend_note(call);
    return DINN_OK;
}
