// What training leaves in a model besides its layers: its band, and which rows it saw.
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "model/model.h"

const double ladder_rates[] = {0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};

dinn_status model_take_band(dinn_model *model) {
    TAKE(&model->memory, model->band.factor, model->output.count);
    TAKE(&model->memory, model->band.least_reach, model->output.count);
    TAKE(&model->memory, model->band.radius_limit, model->input.count);
    TAKE(&model->memory, model->band.relative_limit, model->input.count);
    TAKE(&model->memory, model->band.ladder, LADDER_RATES * model->output.count);
    for (size_t i = 0; i < LADDER_RATES * model->output.count; i++)
        model->band.ladder[i] = NAN;
    return DINN_OK;
}

void model_drop_band(dinn_model *model) {
    dinn_model_free(model->band.shape);
    model->band = (model_band){0};
}

bool model_trained_on(const dinn_model *model, uint64_t data_digest) {
    return strtoull(model->record.data_digest, nullptr, 16) == data_digest;
}

dinn_status model_mark_calibration_row(dinn_model *model, size_t row, size_t rows) {
    training_record *r = &model->record;
    if (!r->calibration_mask) {
        r->mask_words = divide_up(rows, 32);
        TAKE(&model->memory, r->calibration_mask, r->mask_words);
    }
    r->calibration_mask[row / 32] += 1U << row % 32;
    return DINN_OK;
}

bool model_calibrated_on(const dinn_model *model, size_t row) {
    const training_record *r = &model->record;
    double word = row / 32 < r->mask_words ? r->calibration_mask[row / 32] : 0;
    return 0 < word && word <= UINT32_MAX && (uint32_t)word >> row % 32 & 1;
}

bool model_has_trajectory(const dinn_model *model) {
    return model->record.guarantees && strstr(model->record.guarantees, "trajectory");
}
