#include "train/unwatched.h"

#include "base/random.h"
#include "train/checkpoint.h"

dinn_status run_unwatched(const training_run *run, stepper *s, uint64_t stream) {
    const stage_settings *stage = s->optimizer.stage;
    size_t *order;
    bool restored;
    TAKE(&s->pool->host, order, s->rows);
    TRY(checkpoint_restore(&restored, run, stepper_carry, s));
    while (s->epoch < stage->epochs) {
        random_permutation(order, s->rows, random_bits(stream, s->epoch));
        TRY(stepper_begin_epoch(s, order, scheduled_rate(stage, s->epoch)));
        do {
            TRY(checkpoint_before_step(run, stepper_carry, s));
            stepper_step(s);
        } while (s->step > 0);
    }
    return s->pool->backend->ops->finish(s->pool->backend);
}
