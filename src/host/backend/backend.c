// Finding and opening a backend by name.
#include "backend/backend.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

enum { MOST_THREADS = 1024 };

#define SIGNATURE(ID, function, outputs, inputs, constants, arithmetic)                            \
    {outputs, inputs, constants, arithmetic, #ID},
const map_signature map_signatures[MAP_COUNT] = {DINN_MAPS(SIGNATURE)};

static const backend_ops *const backends[] = {&cuda_backend, &opencl_backend, &cpu_backend,
                                              &reference_backend};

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

static bool is_automatic(const char *name) { return !name || strcmp(name, "auto") == 0; }

// The variant's index, or -1.
static int find_variant(const backend_ops *ops, const char *name) {
    for (int index = 0; name && ops->variants[index]; index++) {
        if (strcmp(name, ops->variants[index]) == 0)
            return index;
    }
    return -1;
}

// With no name, the first that has the variant.
static dinn_status find_backend(const backend_ops **ops, const dinn_backend_options *options) {
    bool unnamed = is_automatic(options->name);
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        *ops = backends[i];
        bool named = !unnamed && strcmp(options->name, (*ops)->name) == 0;
        bool has = is_automatic(options->variant) || find_variant(*ops, options->variant) >= 0;
        if (has && (named || unnamed))
            return DINN_OK;
        if (named)
            return BAD_INPUT("backend %s has no variant '%s'; `dinn devices` lists them",
                             options->name, options->variant);
    }
    if (unnamed)
        return BAD_INPUT("no backend has a variant '%s'; `dinn devices` lists them",
                         options->variant);
    return BAD_INPUT("there is no backend '%s'; there are auto, cuda, opencl, cpu and reference",
                     options->name);
}

static dinn_status open_untested(dinn_backend **backend, const dinn_backend_options *options,
                                 bool unasked) {
    const backend_ops *ops;
    *backend = nullptr;
    TRY(find_backend(&ops, options));
    if (options->threads < 0 || options->threads > MOST_THREADS)
        return BAD_INPUT("the number of threads must be from 1 to %d", MOST_THREADS);
    if (options->device != 0 && ops != &cuda_backend && ops != &opencl_backend)
        return BAD_INPUT("backend %s runs on the processor, and has no device %d", ops->name,
                         options->device);
    KEEP(*backend, calloc(1, sizeof **backend));
    **backend = (dinn_backend){ops, .unasked = unasked};
    return ops->open(*backend, find_variant(ops, options->variant), options);
}

dinn_status backend_open_untested(dinn_backend **backend, const dinn_backend_options *options) {
    return open_untested(backend, options, false);
}

static dinn_status open_tested(dinn_backend **backend, bool *absent,
                               const dinn_backend_options *options, bool unasked) {
    dinn_backend *opened;
    dinn_status status = open_untested(&opened, options, unasked);
    *absent = opened && opened->absent;
    if (status == DINN_OK) {
        status = backend_self_test(opened);
        opened->cancel = options->cancel; // NOLINT(clang-analyzer-core.NullDereference)
    }
    if (status != DINN_OK) {
        dinn_backend_close(opened);
        return status;
    }
    *backend = opened;
    return DINN_OK;
}

// Tries each in turn, as far as cpu. The note tells of the first that is there but fails.
dinn_status backend_open(dinn_backend **backend, const dinn_backend_options *options) {
    bool absent;
    if (!is_automatic(options->name) || !is_automatic(options->variant) || options->device)
        return open_tested(backend, &absent, options, false);
    char note[MESSAGE_SIZE] = "";
    dinn_backend_options each = *options;
    for (size_t i = 0;; i++) {
        each.name = backends[i]->name;
        dinn_status status = open_tested(backend, &absent, &each, true);
        if (status == DINN_OK && !*(*backend)->note)
            memcpy((*backend)->note, note, sizeof note);
        if (status != DINN_FAILED || backends[i] == &cpu_backend)
            return status;
        if (!absent && !*note)
            snprintf(note, sizeof note, "%s was passed over: %s", each.name, dinn_last_error());
    }
}

dinn_status backend_open_reference(dinn_backend **backend, const dinn_backend *subject) {
    TRY(backend_open(backend, &(dinn_backend_options){reference_backend.name}));
    memcpy((*backend)->normal_only, subject->normal_only, sizeof subject->normal_only);
    return DINN_OK;
}

void dinn_backend_close(dinn_backend *backend) {
    if (backend)
        backend->ops->close(backend);
    free(backend);
}

const char *dinn_backend_basis(const dinn_backend *backend, dinn_precision precision,
                               dinn_product product) {
    return product == DINN_PRODUCT_FAST && backend->probed[precision] ? "probed" : "ieee754";
}

dinn_backend_info dinn_backend_describe(const dinn_backend *backend) {
    dinn_backend_info info = backend->info;
    info.basis = dinn_backend_basis(backend, DINN_FLOAT32, DINN_PRODUCT_FAST);
    info.note = *backend->note ? backend->note : nullptr;
    return info;
}

void run_product_then(dinn_backend *backend, const product_call *call, const map_call *then) {
    if (then && backend->ops->product_then) {
        backend->ops->product_then(backend, call, then);
        return;
    }
    backend->ops->product(backend, call);
    if (then)
        backend->ops->map(backend, then);
}

int backend_host_threads(const dinn_backend *backend) {
    return backend->ops->on_host ? backend->info.threads : omp_get_max_threads();
}

dinn_status backend_open_copy(dinn_backend **copy, const dinn_backend *of,
                              const volatile int *cancel) {
    return backend_open(copy, &(dinn_backend_options){of->info.name, of->info.variant, .threads = 1,
                                                      .cancel = cancel});
}
