// Defines a stand-in for a backend that the build has left out, which says so.
#ifndef DINN_GPU_ABSENT_H
#define DINN_GPU_ABSENT_H

#include "backend/backend.h"

#define ABSENT_BACKEND(backend_name, library, advice)                                              \
    static const char *const variants[] = {library, "ieee", nullptr};                              \
    static dinn_status refuse(dinn_backend *backend, int variant,                                  \
                              const dinn_backend_options *options) {                               \
        backend->absent = true;                                                                    \
        return FAIL(DINN_FAILED, advice);                                                          \
    }                                                                                              \
    static void forget(dinn_backend *backend) {}                                                   \
    const backend_ops backend_name##_backend = {#backend_name, variants, refuse, forget}

#endif
