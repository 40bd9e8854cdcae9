// The kernels of src/gpu as OpenCL has them. The build preprocesses this for each precision and
// number of LANES, and embeds the text.
#pragma OPENCL FP_CONTRACT OFF
#if DINN_BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define DINN_OPENCL_C
#define uint32_t uint
#define uint64_t ulong
#define int64_t long

#include "opencl/primitives.cl"

// A structure that is passed to a kernel cannot hold pointers, so its buffers follow it.
#define BUFFER_PARAMETER(label, member) , global void *label##_buffer
#define BIND_BUFFER(label, member) job.member.buffer = label##_buffer;

// Compiling every kernel would take minutes, so program.c keeps one of those between the marks.
#define KERNEL(name, kind, ...)                                                                    \
    KERNEL_BEGINS name typedef struct {                                                            \
        ulong words[sizeof(kind##_arguments) / sizeof(ulong)];                                     \
    } job_words;                                                                                   \
    kernel BLOCK_SHAPE void run_##name(job_words given kind##_TENSORS(BUFFER_PARAMETER)) {         \
        union {                                                                                    \
            job_words given;                                                                       \
            kind##_arguments job;                                                                  \
        } overlaid = {given};                                                                      \
        kind##_arguments job = overlaid.job;                                                       \
        kind##_TENSORS(BIND_BUFFER) __VA_ARGS__;                                                   \
    }                                                                                              \
    KERNEL_ENDS

#define GLOBAL global
#define SHARED local
#define PER_BLOCK local
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define SEVERAL_AT_ONCE
// An activation that sums a series gains little from fusing, and takes seconds to compile.
#define FUSES(absolute_error) (absolute_error == 0)

enum { AXIS_x, AXIS_y, AXIS_z };
#define BLOCK(axis) get_group_id(AXIS_##axis)
#define BLOCKS(axis) get_num_groups(AXIS_##axis)

#if LANES == 1
#define BLOCK_SHAPE
#define THREAD(axis) (unsigned)get_local_id(AXIS_##axis)
#define THREADS(axis) (unsigned)get_local_size(AXIS_##axis)

FORMULA real read_lanes(global const scalar *from, size_t stride, size_t lanes) { return *from; }
FORMULA void write_lanes(global scalar *to, size_t stride, size_t lanes, real x) { *to = x; }
#else
#define BLOCK_SHAPE __attribute__((reqd_work_group_size(1, 1, 1)))
#define THREAD(axis) 0
#define THREADS(axis) 1

// These two stay out of line, which halves the time to compile.
static __attribute__((noinline)) real read_apart(global const scalar *from, size_t stride,
                                                 size_t lanes) {
    scalar numbers[LANES] = {0};
    for (size_t i = 0; i < lanes; i++)
        numbers[i] = from[i * stride];
    return IN_LANES(vload)(0, numbers);
}

static __attribute__((noinline)) void write_apart(global scalar *to, size_t stride, size_t lanes,
                                                  real x) {
    scalar numbers[LANES];
    IN_LANES(vstore)(x, 0, numbers);
    for (size_t i = 0; i < lanes; i++)
        to[i * stride] = numbers[i];
}

FORMULA real read_lanes(global const scalar *from, size_t stride, size_t lanes) {
    if (lanes == LANES && stride <= 1)
        return stride ? IN_LANES(vload)(0, from) : lit(*from);
    return read_apart(from, stride, lanes);
}

FORMULA void write_lanes(global scalar *to, size_t stride, size_t lanes, real x) {
    if (lanes == LANES && stride == 1)
        IN_LANES(vstore)(x, 0, to);
    else
        write_apart(to, stride, lanes, x);
}
#endif

#include "gpu/kernels/kernels.h"
