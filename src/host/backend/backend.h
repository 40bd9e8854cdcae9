// The seam: all that the host asks of a device. Operations run in the order given and may return
// early; `finish` waits for them and reports any failure since the last call.
#ifndef DINN_BACKEND_BACKEND_H
#define DINN_BACKEND_BACKEND_H

#include "backend/tensor.h"
#include "base/error.h"
#include "formulas/catalogue.h"

// out = a * b + addend, for each batch index. A real `out` asks for an ordinary product of real
// operands; otherwise the operands have any form and `out` encloses the exact result.
// `addend` has the shape of `out` and may be `out` itself, or has no buffer. `out` overlaps neither
// factor.
typedef struct {
    tensor out, a, b, addend;
    dinn_product kind;
} product_call;

// Outputs and inputs have one shape, and an output may be the very same view as an input.
// `constants` is a row, real or of endpoints. A real output of a rigorous map takes the lower end.
typedef struct {
    map_id id;
    tensor out[MAP_MOST_OUTPUTS], in[MAP_MOST_INPUTS], constants;
} map_call;

// Except in `convert` and as an index, the tensors of one call have one precision and are not
// empty.
typedef struct {
    const char *name;
    const char *const *variants; // best first, ending in NULL

    // Fills in backend->info and backend->state. `variant` is an index, or -1 to choose.
    dinn_status (*open)(dinn_backend *backend, int variant, const dinn_backend_options *options);
    void (*close)(dinn_backend *backend);

    // Zeroed memory, or NULL.
    device_buffer *(*allocate)(dinn_backend *backend, size_t bytes);
    void (*release)(dinn_backend *backend, device_buffer *buffer);
    // The host's memory must stay as it is until `finish`.
    void (*upload)(dinn_backend *backend, device_buffer *to, const void *from, size_t bytes);
    void (*download)(dinn_backend *backend, void *to, device_buffer *from, size_t bytes);
    dinn_status (*finish)(dinn_backend *backend);

    // Copies between views of one form and any precisions: endpoints outward, real numbers to
    // nearest. Balls are never narrowed.
    void (*convert)(dinn_backend *backend, tensor out, tensor in);
    void (*product)(dinn_backend *backend, const product_call *call);
    void (*map)(dinn_backend *backend, const map_call *call);
    // Folds `in` along an axis, in a fixed order, with a map of two inputs and no constants. `out`
    // has length 1 on that axis.
    void (*reduce)(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine);
    // Row i of `out` becomes row index[i] of `source`, or zeros if that is negative. `index` is a
    // real row of whole numbers; `out` and `source` are matrices of one form.
    void (*gather)(dinn_backend *backend, tensor out, tensor source, tensor index);
    // The adjoint of `gather`: adds row i of `source` to row index[i] of `out`, in order of i.
    void (*scatter)(dinn_backend *backend, tensor out, tensor source, tensor index);
} backend_ops;

struct dinn_backend {
    const backend_ops *ops;
    dinn_backend_info info;
    void *state;
};

typedef struct {
    int outputs, inputs, constants, arithmetic;
} map_signature;

extern const map_signature map_signatures[MAP_COUNT];
extern const backend_ops cpu_backend, reference_backend;

dinn_status backend_open(dinn_backend **backend, const dinn_backend_options *options);
dinn_status backend_self_test(dinn_backend *backend);

// Shorthands for the calls above.
#define RUN_MAP(backend, ...) (backend)->ops->map(backend, &(map_call){__VA_ARGS__})
#define RUN_PRODUCT(backend, ...) (backend)->ops->product(backend, &(product_call){__VA_ARGS__})

#endif
