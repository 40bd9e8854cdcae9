// What CUDA and OpenCL have in common: a device that runs the kernels of kernels/ in order, and
// forms plain products for the fast one. A backend's state begins with a `gpu`.
#ifndef DINN_GPU_GPU_H
#define DINN_GPU_GPU_H

#include "backend/backend.h"
#include "gpu/kernels/arguments.h"

// A map's kernel has the map's own number.
#define KERNEL_ID(name, kind) KERNEL_##name,
typedef enum { LAST_MAP_KERNEL = MAP_COUNT - 1, DINN_KERNELS(KERNEL_ID) KERNEL_COUNT } kernel_id;

extern const char *const kernel_names[KERNEL_COUNT];

typedef struct {
    unsigned x, y, z;
} extent;

typedef struct {
    kernel_id kernel;
    dinn_precision precision;
    extent grid, block;
    union {
        map_arguments map;
        move_arguments move;
        reduce_arguments reduce;
        product_arguments product;
        factor_arguments factor;
        finish_arguments finish;
    } arguments;
} launch;

// out = a * b, or with `accumulates` out + a * b. Each matrix has one stride of 1, and for `out`
// that is along its rows. With `bfloat16`, a and b hold such numbers.
typedef struct {
    tensor out, a, b;
    bool bfloat16, accumulates;
    size_t workspace; // where its own part of the scratch memory starts
} gemm_arguments;

// All that a library is told of a piece of a fast product. The sizes are padded; with several
// blocks there is one batch.
typedef struct {
    dinn_precision precision;
    size_t batches, rows, depth, columns;
    bool a_by_rows, b_by_rows;
} piece_shape;

typedef struct gpu gpu;

typedef struct {
    const char *name, *library;
    // These set backend->absent unless a failure is a fault. The second sets backend->probed.
    dinn_status (*open_device)(gpu *g, const dinn_backend_options *options);
    dinn_status (*open_library)(gpu *g);
    void (*close_library)(gpu *g);
    void (*launch)(gpu *g, const launch *job);
    void (*gemm)(gpu *g, const gemm_arguments *job);
    // The rest may be NULL.
    // Where scratch memory starts that is the caller's until what it is about to submit has run.
    size_t (*take_scratch)(gpu *g, size_t bytes);
    // Whether `gemm` may serve pieces of this shape.
    bool (*accepts)(gpu *g, piece_shape shape);
} gpu_ops;

struct gpu {
    const gpu_ops *ops;
    dinn_backend *backend;
    char name[256];
    size_t multiprocessors, memory;
    size_t vector_bytes; // if the device is a processor, whose kernels have several LANES
    device_buffer *scratch;
    size_t scratch_bytes, workspace_bytes;
    bool tensor_cores;              // `gemm` takes bfloat16
    char failure[MESSAGE_SIZE / 2]; // the first, after which nothing more is done
};

static inline gpu *gpu_of(const dinn_backend *backend) { return backend->state; }

static inline size_t gpu_lanes(const gpu *g, dinn_precision precision) {
    return g->vector_bytes ? g->vector_bytes / precision_bytes(precision) : 1;
}

// Keeps the first failure, and gives false.
bool gpu_fail(gpu *g, const char *what, const char *why);
dinn_status gpu_status(const gpu *g);

// A backend's variants: the one with its library, and the one without.
enum { WITH_LIBRARY, WITHOUT_LIBRARY };

// The seam's `open`, for a state of `bytes` that the backend's `close` frees.
dinn_status gpu_open(dinn_backend *backend, int variant, const dinn_backend_options *options,
                     const gpu_ops *ops, size_t bytes);
// Turns to the variant without the library, for good, and says why in the backend's note.
void gpu_give_way(gpu *g, const char *reason);

// Of so much free memory, what is left after room for the driver's and the library's own needs.
size_t gpu_spare_memory(const gpu *g, size_t free_bytes);
// The scratch memory's size depends on the device alone, since results depend on it.
size_t gpu_scratch_size(const gpu *g, size_t most);

#endif
