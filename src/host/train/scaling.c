// The normalisation that a new model gets.
#include "train/scaling.h"

// The mean and standard deviation of the midpoints. The scale is never below the mean radius, so a
// column that hardly varies is not magnified until its uncertainty swamps the rest.
void scaling_fit(scaling *s, const column_profile *columns) {
    for (size_t c = 0; c < s->count; c++) {
        column_profile p = columns[c];
        s->shift[c] = p.mean;
        s->scale[c] = p.variance > 0 ? fmax(sqrt(p.variance), p.radius) : fmax(fabs(p.first), 1);
    }
}

// Weights are shared across a channel, so its units are scaled alike.
dinn_status pool_channels(const column_profile **pooled, arena *memory, const dinn_model *model,
                          const column_profile *columns) {
    column_profile *all;
    size_t channels = model->stem.input.channels, area = model->input.count / channels;
    TAKE(memory, all, model->input.count);
    for (size_t c = 0; c < channels; c++) {
        const column_profile *own = columns + c * area;
        column_profile p = {.first = own->first};
        for (size_t i = 0; i < area; i++)
            p.mean += own[i].mean / (double)area;
        for (size_t i = 0; i < area; i++) {
            p.variance += (own[i].variance + pow(own[i].mean - p.mean, 2)) / (double)area;
            p.radius += own[i].radius / (double)area;
        }
        // The mean of equal numbers need not be exact.
        p.variance = p.variance > 1e-24 * p.mean * p.mean ? p.variance : 0;
        for (size_t i = 0; i < area; i++)
            all[c * area + i] = p;
    }
    *pooled = all;
    return DINN_OK;
}
