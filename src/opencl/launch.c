// Putting a kernel in the queue.
#include "opencl/program.h"

// The host waits only when it is this many launches ahead, which keeps the queue's memory bounded.
enum { MILESTONE_EVERY = 512, FLUSH_EVERY = 16 };

#define PASS_BUFFER(label, member)                                                                 \
    &&OPENCL(d, clSetKernelArg, kernel, ++index, sizeof(cl_mem), &job->member.buffer)

#define DEFINE_PASSING(kind)                                                                       \
    static bool pass_##kind(opencl_device *d, cl_kernel kernel, const kind##_arguments *job) {     \
        cl_uint index = 0;                                                                         \
        return OPENCL(d, clSetKernelArg, kernel, 0, sizeof *job, job) kind##_TENSORS(PASS_BUFFER); \
    }
DEFINE_PASSING(map)
DEFINE_PASSING(move)
DEFINE_PASSING(reduce)
DEFINE_PASSING(product)
DEFINE_PASSING(factor)
DEFINE_PASSING(finish)

#define PASS_IF_CHOSEN(name, kind)                                                                 \
    if (job->kernel == KERNEL_##name)                                                              \
        return pass_##kind(d, kernel, &job->arguments.kind);

static bool pass_arguments(opencl_device *d, cl_kernel kernel, const launch *job) {
    DINN_KERNELS(PASS_IF_CHOSEN)
    return pass_map(d, kernel, &job->arguments.map);
}

void opencl_launch(gpu *g, const launch *job) {
    opencl_device *d = opencl_of(g->backend);
    // These take tensors of any precision, so one of each will do, and it needs no float64.
    bool moves = job->kernel == KERNEL_convert || job->kernel == KERNEL_gather;
    cl_kernel kernel = opencl_kernel(d, moves ? DINN_FLOAT32 : job->precision, job->kernel);
    if (!kernel || !pass_arguments(d, kernel, job))
        return;
    const size_t block[] = {job->block.x, job->block.y, job->block.z};
    const size_t all[] = {job->grid.x * block[0], job->grid.y * block[1], job->grid.z * block[2]};
    bool milestone = ++d->launches % MILESTONE_EVERY == 0;
    if (milestone && d->milestone) {
        (void)OPENCL(d, clWaitForEvents, 1, &d->milestone);
        d->cl.clReleaseEvent(d->milestone);
        d->milestone = nullptr;
    }
    if (OPENCL(d, clEnqueueNDRangeKernel, d->queue, kernel, COUNT_OF(all), nullptr, all, block, 0,
               nullptr, milestone ? &d->milestone : nullptr) &&
        d->launches % FLUSH_EVERY == 0)
        (void)OPENCL(d, clFlush, d->queue);
}
