#include <omp.h>

#include "backend/cpu/cpu.h"
#include "base/errand.h"
#include "base/util.h"
#include "interval/fp_mode.h"

// Waking a thread and moving data to its cache must be small beside its share of the work.
enum { CYCLES_PER_THREAD = 20000 };

// A team that shares a core with a thread that reads ahead would wait for it at every barrier.
static int team_size(const cpu_context *cpu) {
    int busy = errands_at_work(), left = cpu->cores - busy;
    return busy == 0 || left >= cpu->threads ? cpu->threads : left > 1 ? left : 1;
}

int cpu_threads_for(const cpu_context *cpu, size_t cycles) {
    return (int)size_min((size_t)team_size(cpu), size_max(1, cycles / CYCLES_PER_THREAD));
}

static void run_share(size_t first, size_t end, cpu_task *task, const void *job, int thread) {
    fp_state state = fp_mode_set(FP_UPWARD);
    for (size_t i = first; i < end; i++)
        task(job, i, thread);
    fp_mode_restore(state);
}

// Shares are contiguous, so that a thread tends to meet the same rows in one operation after
// another. The team is always whole, since OpenMP ends the threads that a smaller one leaves out. A
// new thread inherits its starter's mode and may go on to serve the caller, so teams start in the
// default one.
void cpu_run(const cpu_context *cpu, int threads, size_t count, cpu_task *task, const void *job) {
    if (threads == 1 || count == 1) {
        run_share(0, count, task, job, 0);
        return;
    }
    fp_state state = fp_mode_set(FP_NEAREST);
#pragma omp parallel num_threads(team_size(cpu))
    {
        size_t workers = size_min((size_t)threads, (size_t)omp_get_num_threads());
        size_t member = (size_t)omp_get_thread_num();
        if (member < workers)
            run_share(count * member / workers, count * (member + 1) / workers, task, job,
                      (int)member);
    }
    fp_mode_restore(state);
}
