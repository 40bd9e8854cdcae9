// Choosing a backend, and saying what was chosen.
#include <stdio.h>
#include <string.h>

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

dinn_status open_backend(invocation *call, bool ieee_only) {
    dinn_backend_options wanted = {0};
    TRY(backend_options(&wanted, call));
    wanted.ieee_only = ieee_only;
    TRY(dinn_backend_open(&call->backend, &wanted));
    dinn_backend_info info = dinn_backend_describe(call->backend);
    if (info.device)
        say(call, "backend: %s (%s), device %d: %s\n", info.name, info.variant, wanted.device,
            info.device);
    else
        say(call, "backend: %s (%s), %d thread%s\n", info.name, info.variant, info.threads,
            info.threads == 1 ? "" : "s");
    say_backend_note(call);
    return DINN_OK;
}
