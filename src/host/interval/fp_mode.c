// <fenv.h> cannot control flushing, and is too slow to call between the tiles of a product.
#include "interval/fp_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

// MXCSR: trap masks in bits 7-12, rounding in 13-14, denormals-are-zero in 6, flush-to-zero in 15.
static const fp_state states[] = {
    [FP_NEAREST] = 0x1f80, [FP_NEAREST_FLUSHING] = 0x9fc0, [FP_UPWARD] = 0x5f80};

static fp_state current_state(void) { return _mm_getcsr(); }

void fp_mode_restore(fp_state state) { _mm_setcsr((unsigned)state); }

#elif defined(__aarch64__)

// FPCR: rounding in bits 22-23, flush-to-zero in 24.
static const fp_state states[] = {
    [FP_NEAREST] = 0, [FP_NEAREST_FLUSHING] = 1U << 24, [FP_UPWARD] = 1U << 22};

static fp_state current_state(void) {
    fp_state state;
    __asm__ volatile("mrs %0, fpcr" : "=r"(state));
    return state;
}

void fp_mode_restore(fp_state state) { __asm__ volatile("msr fpcr, %0" : : "r"(state) : "memory"); }

#else
#error "dinn supports x86-64 and AArch64"
#endif

fp_state fp_mode_set(fp_mode mode) {
    fp_state previous = current_state();
    fp_mode_restore(states[mode]);
    return previous;
}
