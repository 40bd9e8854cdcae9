#include <omp.h>

#include "backend/cpu/cpu.h"
#include "base/util.h"
#include "interval/fp_mode.h"

// Waking a thread and moving data to its cache must be small beside its share of the work.
enum { CYCLES_PER_THREAD = 20000 };

int cpu_threads_for(const cpu_context *cpu, size_t cycles) {
    return (int)size_min((size_t)cpu->threads, size_max(1, cycles / CYCLES_PER_THREAD));
}

static void run_share(size_t first, size_t end, cpu_task *task, const void *job, int thread) {
    fp_state state = fp_mode_set(FP_UPWARD);
    for (size_t i = first; i < end; i++)
        task(job, i, thread);
    fp_mode_restore(state);
}

// Shares are contiguous, so that a thread tends to meet the same rows in one operation after
// another.
void cpu_run(int threads, size_t count, cpu_task *task, const void *job) {
    if (threads == 1 || count == 1) {
        run_share(0, count, task, job, 0);
        return;
    }
#pragma omp parallel num_threads(threads)
    {
        size_t team = (size_t)omp_get_num_threads(), member = (size_t)omp_get_thread_num();
        run_share(count * member / team, count * (member + 1) / team, task, job, (int)member);
    }
}
