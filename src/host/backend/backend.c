// Finding and opening a backend by name.
#include "backend/backend.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum { MOST_THREADS = 1024 };

#define SIGNATURE(ID, function, outputs, inputs, constants, arithmetic)                            \
    {outputs, inputs, constants, arithmetic},
const map_signature map_signatures[MAP_COUNT] = {DINN_MAPS(SIGNATURE)};

static const backend_ops *const backends[] = {&cpu_backend, &reference_backend};

bool dinn_backend_list(dinn_backend_options *options, size_t index) {
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        for (const char *const *variant = backends[i]->variants; *variant; variant++) {
            if (index-- == 0) {
                *options = (dinn_backend_options){.name = backends[i]->name, .variant = *variant};
                return true;
            }
        }
    }
    return false;
}

static dinn_status find_backend(const backend_ops **ops, const char *name) {
    bool automatic = !name || strcmp(name, "auto") == 0;
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        *ops = backends[i];
        if (automatic || strcmp(name, backends[i]->name) == 0)
            return DINN_OK;
    }
    return BAD_INPUT("this build has no backend '%s'; it has auto, cpu and reference", name);
}

static dinn_status find_variant(int *index, const backend_ops *ops, const char *name) {
    *index = -1;
    if (!name || strcmp(name, "auto") == 0)
        return DINN_OK;
    while (ops->variants[++*index]) {
        if (strcmp(name, ops->variants[*index]) == 0)
            return DINN_OK;
    }
    return BAD_INPUT("backend %s has no variant '%s'; `dinn devices` lists them", ops->name, name);
}

dinn_status backend_open(dinn_backend **backend, const dinn_backend_options *options) {
    const backend_ops *ops;
    int variant;
    TRY(find_backend(&ops, options->name));
    TRY(find_variant(&variant, ops, options->variant));
    if (options->threads < 0 || options->threads > MOST_THREADS)
        return BAD_INPUT("the number of threads must be from 1 to %d", MOST_THREADS);
    dinn_backend *opened;
    KEEP(opened, calloc(1, sizeof *opened));
    opened->ops = ops;
    dinn_status status = ops->open(opened, variant, options);
    if (status == DINN_OK)
        status = backend_self_test(opened);
    if (status == DINN_OK)
        *backend = opened;
    else
        dinn_backend_close(opened);
    return status;
}

void dinn_backend_close(dinn_backend *backend) {
    if (backend)
        backend->ops->close(backend);
    free(backend);
}

dinn_backend_info dinn_backend_describe(const dinn_backend *backend) { return backend->info; }
