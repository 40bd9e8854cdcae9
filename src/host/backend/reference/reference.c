// The plain backend that the others are judged against.
#include "backend/host_memory.h"
#include "backend/reference/kernels.h"

static const char *const variants[] = {"scalar", nullptr};

static const reference_kernels *kernels_for(const dinn_backend *backend, tensor t) {
    static const reference_kernels *const all[][2] = {{&reference_kernels_32, &normal_kernels_32},
                                                      {&reference_kernels_64, &normal_kernels_64}};
    return all[t.precision][backend->normal_only[t.precision]];
}

static dinn_status reference_open(dinn_backend *backend, int variant,
                                  const dinn_backend_options *options) {
    backend->info = (dinn_backend_info){backend->ops->name, variants[0], 1};
    return DINN_OK;
}

static void reference_close(dinn_backend *backend) {}

static void reference_product(dinn_backend *backend, const product_call *call) {
    kernels_for(backend, call->out)->product(call);
}

static void reference_map(dinn_backend *backend, const map_call *call) {
    kernels_for(backend, call->out[0])->map(call);
}

static void reference_reduce(dinn_backend *backend, tensor out, tensor in, int axis,
                             map_id combine) {
    RUN_MAP(backend, MAP_COPY, {out}, {tensor_slice(in, axis, 0, 1)});
    for (size_t i = 1; i < in.shape[axis]; i++)
        RUN_MAP(backend, combine, {out}, {out, tensor_slice(in, axis, i, 1)});
}

const backend_ops reference_backend = {
    .name = "reference",
    .variants = variants,
    .open = reference_open,
    .close = reference_close,
    .product = reference_product,
    .map = reference_map,
    .reduce = reference_reduce,
    .gather = host_gather,
    .scatter = host_scatter,
    HOST_MEMORY_OPS,
};
