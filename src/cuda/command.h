// A command is one kernel launch or one cuBLAS product, with the memory that it touches. It goes to
// the stream at once or, while a routine is recorded, to a list.
#ifndef DINN_CUDA_COMMAND_H
#define DINN_CUDA_COMMAND_H

#include <stdint.h>

#include "cuda/device.h"

// Two planes of each tensor of a product and of the map after it.
enum { MOST_RANGES = 2 * (6 + ACTIVATION_MOST_INPUTS) };

typedef struct {
    uintptr_t first, end;
    bool written;
} byte_range;

typedef struct {
    bool is_gemm;
    union {
        launch launch;
        gemm_arguments gemm;
    };
    size_t range_count;
    byte_range ranges[MOST_RANGES];
} command;

typedef struct command_list {
    command *commands;
    size_t count, capacity;
    size_t scratch_used; // so that neighbouring products get different parts of the scratch memory
} command_list;

// Whether one writes what the other touches.
bool commands_conflict(const command *a, const command *b);

// As gpu_ops has them.
void submit_launch(gpu *g, const launch *job);
void submit_gemm(gpu *g, const gemm_arguments *job);

// Straight to the stream.
void command_issue(cuda_device *d, command *c);

#endif
