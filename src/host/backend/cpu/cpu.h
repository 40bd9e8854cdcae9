// What the cpu backend's host side and its kernels share. The files in kernels/ are compiled once
// for each instruction set and precision.
#ifndef DINN_CPU_CPU_H
#define DINN_CPU_CPU_H

#include "backend/backend.h"

// Each thread's room for packed blocks of the two factors of a product.
enum { CPU_LEFT_BYTES = 9 << 19, CPU_RIGHT_BYTES = 1 << 19 };

typedef struct {
    int threads, cores;
    bool bfloat16; // sum float32 radii on the bfloat16 units
    char *left, *right;
} cpu_context;

// Of `gather` or `scatter`, whose `out` is cut into so many runs of rows.
typedef struct {
    tensor out, source, index;
    size_t parts;
} indexed_call;

typedef struct {
    void (*product)(const cpu_context *cpu, const product_call *call);
    void (*map)(const cpu_context *cpu, const map_call *call);
    void (*reduce)(const cpu_context *cpu, tensor out, tensor in, int axis, map_id combine);
    void (*scatter)(const cpu_context *cpu, const indexed_call *call);
} cpu_kernels;

typedef void cpu_task(const void *job, size_t task, int thread);

// How many threads a job of about this many processor cycles is worth.
int cpu_threads_for(const cpu_context *cpu, size_t cycles);

// Runs tasks 0 .. count - 1. A task starts in FP_UPWARD or the mode that its thread's last task
// left; each thread gets its own back afterwards. No result may depend on how tasks fall to
// threads.
void cpu_run(const cpu_context *cpu, int threads, size_t count, cpu_task *task, const void *job);

// The name of a kernel in the set being compiled, such as cpu_avx2_32_product.
#define JOIN_NAME(set, name) set##_##name
#define EXPAND_NAME(set, name) JOIN_NAME(set, name)
#define KERNEL(name) EXPAND_NAME(KERNELS, name)

#define DECLARE_KERNELS(set)                                                                       \
    void EXPAND_NAME(set, product)(const cpu_context *cpu, const product_call *call);              \
    void EXPAND_NAME(set, map)(const cpu_context *cpu, const map_call *call);                      \
    void EXPAND_NAME(set, reduce)(const cpu_context *cpu, tensor out, tensor in, int axis,         \
                                  map_id combine);                                                 \
    void EXPAND_NAME(set, scatter)(const cpu_context *cpu, const indexed_call *call);

#endif
