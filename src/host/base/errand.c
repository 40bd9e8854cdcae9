#include "base/errand.h"

#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

struct errand {
    dinn_status (*run)(void *context);
    void *context;
    locale_t locale;
    pthread_t thread;
    bool running;
    dinn_status status;
    char message[MESSAGE_SIZE];
};

static atomic_int at_work;

int errands_at_work(void) { return atomic_load_explicit(&at_work, memory_order_relaxed); }

static void *perform(void *context) {
    errand *e = context;
    uselocale(e->locale);
    e->status = e->run(e->context);
    if (e->status != DINN_OK)
        snprintf(e->message, sizeof e->message, "%s", dinn_last_error());
    at_work--;
    return nullptr;
}

static void join(void *context) {
    errand *e = context;
    if (e->running)
        pthread_join(e->thread, nullptr);
    e->running = false;
}

dinn_status errand_open(errand **e, arena *memory, dinn_status (*run)(void *context),
                        void *context) {
    TAKE(memory, *e, 1);
    **e = (errand){run, context};
    return arena_defer(memory, join, *e);
}

// Where no more threads are allowed, the caller does the work.
void errand_start(errand *e) {
    e->locale = uselocale((locale_t)0);
    at_work++;
    e->running = pthread_create(&e->thread, nullptr, perform, e) == 0;
    if (!e->running)
        perform(e);
}

dinn_status errand_wait(errand *e) {
    join(e);
    dinn_status status = e->status;
    e->status = DINN_OK;
    return status == DINN_OK ? status : FAIL(status, "%s", e->message);
}
