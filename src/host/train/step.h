// What the step shares with the stepper, which prepares and records it.
#ifndef DINN_TRAIN_STEP_H
#define DINN_TRAIN_STEP_H

#include "base/util.h"
#include "train/stepper.h"

// There is a row of these for a full batch, and one for the last. Each *_WEIGHT is divided by the
// batch's size.
enum {
    LOSS_WEIGHT,
    QUANTILE,
    MIDPOINT_WEIGHT,
    RADIUS_WEIGHT,
    LOSS_LIMIT,
    WEIGHT_RADIUS,
    ZERO,
    CONSTANT_COUNT
};

static inline bool scales_radii(const stepper *s) {
    return s->has_boxes && (s->ramp_steps > 0 || s->stage->stretch != 1);
}

static inline tensor constants_from(const stepper *s, size_t rows, size_t first) {
    return tensor_matrix(s->constants, (rows == s->batch ? 0 : CONSTANT_COUNT) + first, 1,
                         CONSTANT_COUNT - first);
}

static inline tensor constant(const stepper *s, size_t which) {
    return tensor_matrix(s->constants, which, 1, 1);
}

static inline size_t rows_in_step(const stepper *s, size_t step) {
    return size_min(s->batch, s->rows - step * s->batch);
}

static inline bool is_alone(const stepper *s) { return team_size(s->courier.team) == 1; }

// Routines of a stepper. In a team the first two stop at the gradient.
void step_begin_full(const void *context);
void step_begin_last(const void *context);
void step_update(const void *context);

// box_loss.c: the gradient of the `bounds` stage's loss, for this rank's rows out of a batch of
// `batch`. Returns the loss's terms.
tensor find_box_gradient(const stepper *s, tensor index, size_t batch);

#endif
