// A call that runs on a thread of its own while the caller goes on, such as reading ahead.
#ifndef DINN_BASE_ERRAND_H
#define DINN_BASE_ERRAND_H

#include "base/arena.h"

typedef struct errand errand;

// Freeing the arena waits for the errand, so take what it uses from there first.
dinn_status errand_open(errand **e, arena *memory, dinn_status (*run)(void *context),
                        void *context);
// It must not be under way. It starts in the caller's floating-point mode and locale.
void errand_start(errand *e);
// The status and message of the call, once; DINN_OK if none was started.
dinn_status errand_wait(errand *e);

// How many are at work in the whole process, each on a core that computing should leave to it.
int errands_at_work(void);

#endif
