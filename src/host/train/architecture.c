#include "train/architecture.h"

#include <string.h>

#include "train/memory.h"
#include "train/tuning.h"

// Returns how many there are.
static size_t hidden_layers_for(size_t *sizes, size_t rows) {
    size_t count = rows < 100 ? 2 : 3;
    for (size_t i = 0; i < count; i++)
        sizes[i] = rows < 100 ? 32 : rows < 20000 ? 64 : rows < 200000 ? 128 : 256;
    return count;
}

static const stem_layer for_images[] =
    {{STEM_CONV, 16, {4, 4}, {2, 2}, {1, 1, 1, 1}, ACTIVATION_RELU},
     {STEM_CONV, 32, {4, 4}, {2, 2}, {1, 1, 1, 1}, ACTIVATION_RELU}},
                        for_sequences[] = {{STEM_GRU, 32}};
enum { UNITS_AFTER_CONVOLUTIONS = 100 };

dinn_status choose_stem(stem *s, arena *memory, const model_settings *settings, grid shape,
                        size_t features) {
    const stem_layer *layers = settings->stem.layers;
    *s = (stem){grid_size(settings->stem.input) ? settings->stem.input : shape,
                settings->stem.count};
    if (!settings->has_layers && grid_size(s->input) && settings->kind == MODEL_NETWORK) {
        layers = s->input.height > 1 ? for_images : for_sequences;
        s->count = s->input.height > 1 ? COUNT_OF(for_images) : COUNT_OF(for_sequences);
    }
    if (s->count == 0)
        return DINN_OK;
    if (grid_size(s->input) != features)
        return BAD_INPUT("model.input must give the shape of the %zu features, as [channels, "
                         "height, width] or [channels, steps]",
                         features);
    TAKE(memory, s->layers, s->count);
    memcpy(s->layers, layers, s->count * sizeof *layers);
    for (stem_layer *l = s->layers; s->input.height == 1 && l < s->layers + s->count; l++) {
        l->kernel[0] = l->stride[0] = 1;
        l->padding[0] = l->padding[2] = 0;
    }
    return stem_lay_out(s) == DINN_OK
               ? DINN_OK
               : BAD_INPUT("%s: %s", settings->stem_place, dinn_last_error());
}

dinn_status new_network(training_run *run, const dinn_data *data) {
    const model_settings *settings = &run->recipe->model;
    SCRATCH(scratch);
    stem first;
    TRY(choose_stem(&first, &scratch, settings, data->shape, data->features.count));
    bool automatic =
        !settings->has_hidden && (first.count || settings->hidden_count == AUTOMATIC_COUNT);
    bool convolves = stem_has(&first, STEM_CONV);
    size_t hidden = automatic ? 3 : settings->hidden_count, *sizes;
    TAKE(&scratch, sizes, hidden + 2);
    if (!automatic) {
        memcpy(sizes + 1, settings->hidden, hidden * sizeof *sizes);
    } else if (first.count) {
        hidden = !is_recurrent(first.layers[first.count - 1].kind);
        sizes[1] = UNITS_AFTER_CONVOLUTIONS;
    } else {
        hidden = hidden_layers_for(sizes + 1, run->training.count);
    }
    sizes[0] = first.count ? grid_size(stem_output(&first)) : data->features.count;
    sizes[hidden + 1] = data->targets.count;
    TRY(check_model_memory(run, sizes, hidden + 2, first.weight_count));
    TRY(model_create_bare(&run->model, data->features.count, data->targets.count));
    return model_add_layers(run->model, &first, sizes + 1, hidden,
                            convolves && !settings->has_activation ? ACTIVATION_RELU
                                                                   : settings->activation,
                            settings->leak);
}
