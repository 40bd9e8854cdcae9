// Runs a grid, a block at a time. In a kernel with barriers each thread is a coroutine that runs
// until its next one. Every other block and launch goes backward, so a missing barrier shows.
#include <ucontext.h>

#include "shim.h"

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16 };

shim_extent threadIdx, blockIdx, blockDim, gridDim;

typedef void *place[5]; // as __builtin_setjmp wants it

static struct {
    CUfunction kernel;
    const void *arguments;
    place scheduler, threads[MOST_THREADS];
    void **running; // NULL outside a coroutine
    size_t waiting; // at the barrier
    bool backward, started[MOST_THREADS];
} block;

static shim_extent position(size_t number, shim_extent size, bool backward) {
    size_t at = backward ? (size_t)size.x * size.y * size.z - 1 - number : number;
    return (shim_extent){at % size.x, at / size.x % size.y, at / size.x / size.y};
}

// swapcontext makes a system call, which would take most of a run's time, so it only starts
// threads.
__attribute__((noinline, no_sanitize_address)) static void jump(place to) {
    __builtin_longjmp(to, 1);
}

__attribute__((noinline, no_sanitize_address)) static void hand_over(place from, place to) {
    if (!__builtin_setjmp(from))
        jump(to);
}

void shim_barrier(void) {
    INSIST(block.running);
    block.waiting++;
    hand_over(block.running, block.scheduler);
}

// A coroutine lasts, and serves one block after another.
static void serve(void) {
    for (;;) {
        block.kernel->run(block.arguments);
        hand_over(block.running, block.scheduler);
    }
}

__attribute__((noinline, no_sanitize_address)) static void start(size_t thread) {
    static alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
    static ucontext_t context;
    block.started[thread] = true;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = STACK_BYTES};
    makecontext(&context, serve, 0);
    if (!__builtin_setjmp(block.scheduler))
        setcontext(&context);
}

static void resume(size_t thread) {
    threadIdx = position(thread, blockDim, block.backward);
    block.running = block.threads[thread];
    if (block.started[thread])
        hand_over(block.scheduler, block.running);
    else
        start(thread);
    block.running = nullptr;
}

// The first thread shows whether there are barriers. All threads must meet at each.
static void run_block(size_t threads) {
    block.waiting = 0;
    resume(0);
    bool meets = block.waiting > 0;
    for (size_t thread = 1; thread < threads; thread++) {
        threadIdx = position(thread, blockDim, block.backward);
        if (meets)
            resume(thread);
        else
            block.kernel->run(block.arguments);
    }
    while (block.waiting > 0) {
        INSIST(block.waiting == threads);
        block.waiting = 0;
        for (size_t thread = 0; thread < threads; thread++)
            resume(thread);
    }
}

void shim_run_grid(CUfunction kernel, const void *arguments, shim_extent grid, shim_extent size) {
    bool backward = shim_count.kernels++ % 2;
    shim_choose_flip();
    block.kernel = kernel;
    block.arguments = arguments;
    gridDim = grid;
    blockDim = size;
    for (size_t number = 0; number < (size_t)grid.x * grid.y * grid.z; number++) {
        blockIdx = position(number, grid, backward);
        block.backward = backward != number % 2;
        run_block((size_t)size.x * size.y * size.z);
    }
}
