#include "train/unwatched.h"

#include "train/resume/checkpoint.h"

dinn_status run_unwatched(const training_run *run, stepper *s) {
    const stage_settings *stage = s->stage;
    bool restored;
    TRY(checkpoint_restore(&restored, run, stepper_carry, s));
    while (s->epoch < stage->epochs) {
        TRY(stepper_begin_epoch(s, scheduled_rate(stage, s->epoch)));
        do {
            TRY(checkpoint_before_step(run, stepper_carry, s));
            TRY(stepper_step(s));
        } while (s->step > 0);
    }
    return s->pool->backend->ops->finish(s->pool->backend);
}
