// The floating-point state of the calling thread.
//
// Compilers move arithmetic across a change of mode. So a function either changes the mode or
// computes, and one that computes is OPAQUE or called through a table, and leaves its results in
// memory.
#ifndef DINN_INTERVAL_FP_MODE_H
#define DINN_INTERVAL_FP_MODE_H

#include <stdint.h>

#define OPAQUE __attribute__((noinline))

typedef enum {
    FP_NEAREST,
    FP_NEAREST_FLUSHING, // subnormal operands and results count as zero
    FP_UPWARD,           // what upward.h needs
} fp_mode;

typedef uint64_t fp_state;

// Masks every trap as well. Returns the state that was replaced.
fp_state fp_mode_set(fp_mode mode);
void fp_mode_restore(fp_state state);

#endif
