// The seam: all that the host asks of a device. Operations run in the order given and may return
// early; `finish` waits for them and reports any failure so far.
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

// Outputs and inputs have one shape, and an output may be the very same view as an input, or
// have it as a plane. `constants` is a row, real or of endpoints. A real output of a rigorous map
// takes the lower end.
typedef struct {
    map_id id;
    tensor out[MAP_MOST_OUTPUTS], in[MAP_MOST_INPUTS], constants;
} map_call;

// Calls of the seam that are made again and again on the same tensors, and that neither allocate,
// copy to or from the host, nor wait.
typedef struct {
    void (*run)(const void *context);
    const void *context;
} routine;

typedef struct recording recording;

// Except in `convert` and as an index, the tensors of one call have one precision and are not
// empty.
typedef struct {
    const char *name;
    const char *const *variants; // best first, ending in NULL

    // Fills in the rest of `backend`. `variant` is an index, or -1 to choose. `close` follows even
    // a failure.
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

    // The rest may be NULL.
    // The bytes that can still be allocated, if the device has memory of its own.
    size_t (*available)(dinn_backend *backend);
    // The same bits as `product` and then `map`. The map is an activation's. Its first input is the
    // product's `out`, as its output may be; otherwise neither call writes what the other uses.
    void (*product_then)(dinn_backend *backend, const product_call *call, const map_call *then);
    // Notes a routine's calls without making them. It may be run again during `replay`, which gives
    // the same bits as the calls would. NULL after a failure, which `finish` reports.
    recording *(*record)(dinn_backend *backend, routine calls);
    void (*replay)(dinn_backend *backend, recording *recorded);
    void (*forget)(dinn_backend *backend, recording *recorded);

    // Whether a buffer is the address of its bytes. Real products and PLAIN_MUL are then also made
    // of IEEE operations that round to nearest, in any order, and that may flush subnormals.
    bool on_host;
} backend_ops;

struct dinn_backend {
    const backend_ops *ops;
    dinn_backend_info info; // but for `basis`
    void *state;
    bool probed[2];      // by precision, whether the fast product rests on a probed model
    bool unfused;        // muladd rounds twice, so maps may be wider than the reference's
    bool normal_only[2]; // by precision: maps round twice in muladd, and subnormals outward
    bool unasked;        // it was not chosen by name
    bool absent;         // `open` failed for want of hardware or software, and not through a fault
    const volatile int *cancel; // see dinn_backend_options
    char note[MESSAGE_SIZE];
};

// Every copy to or from the host asks this, so only loops that make none need to.
static inline dinn_status backend_check_cancel(const dinn_backend *backend) {
    return backend->cancel && __atomic_load_n(backend->cancel, __ATOMIC_RELAXED)
               ? FAIL(DINN_STOPPED, "cancelled")
               : DINN_OK;
}

typedef struct {
    int outputs, inputs, constants, arithmetic;
    const char *name;
} map_signature;

extern const map_signature map_signatures[MAP_COUNT];
extern const backend_ops cuda_backend, opencl_backend, cpu_backend, reference_backend;

dinn_status backend_open(dinn_backend **backend, const dinn_backend_options *options);
// Opens a backend by name, with no self-test. The caller closes it whatever the status.
dinn_status backend_open_untested(dinn_backend **backend, const dinn_backend_options *options);
// The reference, with the same `normal_only`, so that its maps give the subject's bits.
dinn_status backend_open_reference(dinn_backend **backend, const dinn_backend *subject);
// Another of a backend on the host, with one thread, which gives the same bits.
dinn_status backend_open_copy(dinn_backend **copy, const dinn_backend *of,
                              const volatile int *cancel);
dinn_status backend_self_test(dinn_backend *backend);
// For work that the host does beside it.
int backend_host_threads(const dinn_backend *backend);

// A product and then a map of its result, as `product_then` has them. `then` may be NULL.
void run_product_then(dinn_backend *backend, const product_call *call, const map_call *then);

// Real tensors take plain arithmetic.
static inline int arithmetic_of(tensor t) { return t.form == FORM_REAL ? PLAIN : RIGOROUS; }
static inline map_id addition_of(tensor t) { return t.form == FORM_REAL ? MAP_PLAIN_ADD : MAP_ADD; }

// Shorthands for the calls above.
#define RUN_MAP(backend, ...) (backend)->ops->map(backend, &(map_call){__VA_ARGS__})
#define RUN_PRODUCT(backend, ...) (backend)->ops->product(backend, &(product_call){__VA_ARGS__})

#endif
