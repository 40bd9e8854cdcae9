#include "model/stem.h"

const char *const stem_kind_names[] = {"conv", "average_pool", "max_pool", "elman",
                                       "gru",  "lstm",         nullptr};

// Of the numbers that one layer gathers, holds or gives for a row.
constexpr double MOST_NUMBERS = 2e8;

static dinn_status fit_window(stem_layer *l) {
    size_t sides[] = {l->in.height, l->in.width};
    for (size_t i = 0; i < 2; i++) {
        size_t padded = sides[i] + l->padding[i] + l->padding[2 + i];
        if (!l->kernel[i] || !l->stride[i] || l->kernel[i] > padded)
            return BAD_INPUT("a kernel of %zu x %zu does not fit its input of %zu x %zu",
                             l->kernel[0], l->kernel[1], l->in.height, l->in.width);
        if (l->kind != STEM_CONV &&
            (l->padding[i] >= l->kernel[i] || l->padding[2 + i] >= l->kernel[i]))
            return BAD_INPUT("a pooling's padding must be less than its kernel");
        sides[i] = (padded - l->kernel[i]) / l->stride[i] + 1;
    }
    l->out = (grid){l->kind == STEM_CONV ? l->units : l->in.channels, sides[0], sides[1]};
    l->rows = l->bias_count = l->kind == STEM_CONV ? l->units : 0;
    l->columns = l->in.channels * l->kernel[0] * l->kernel[1];
    return DINN_OK;
}

static dinn_status fit_cell(stem_layer *l) {
    if (l->in.height != 1)
        return BAD_INPUT("%s takes a sequence, and its input is an image of %zu x %zu",
                         stem_kind_names[l->kind], l->in.height, l->in.width);
    l->out = (grid){l->units, 1, l->every_step ? l->in.width : 1};
    l->rows = l->units * (l->kind == STEM_ELMAN ? 1 : l->kind == STEM_GRU ? 3 : 4);
    l->bias_count = l->units * (l->kind == STEM_ELMAN ? 1 : 4);
    l->columns = l->in.channels + l->units;
    return DINN_OK;
}

static double positions(const stem_layer *l) {
    return is_recurrent(l->kind) ? (double)l->in.width
                                 : (double)l->out.height * (double)l->out.width;
}

dinn_status stem_layer_fit(stem_layer *l, grid in) {
    size_t given[] = {l->units,      l->kernel[0],  l->kernel[1],  l->stride[0], l->stride[1],
                      l->padding[0], l->padding[1], l->padding[2], l->padding[3]};
    bool valid = is_pooling(l->kind) || l->units > 0;
    double size = (double)in.channels * (double)in.height * (double)in.width;
    for (size_t i = 0; i < COUNT_OF(given); i++)
        valid = valid && given[i] <= MOST_STEM_SIZE;
    if (!valid || size < 1 || size > MOST_NUMBERS)
        return BAD_INPUT("its sizes are out of range");
    l->in = in;
    TRY(is_recurrent(l->kind) ? fit_cell(l) : fit_window(l));
    if (positions(l) * (double)(l->columns + l->bias_count) > MOST_NUMBERS)
        return BAD_INPUT("it takes over %g numbers for each row", MOST_NUMBERS);
    return DINN_OK;
}

dinn_status stem_lay_out(stem *s) {
    s->weight_count = s->bias_count = 0;
    for (size_t i = 0; i < s->count; i++) {
        stem_layer *l = &s->layers[i];
        if (stem_layer_fit(l, i ? l[-1].out : s->input) != DINN_OK)
            return BAD_INPUT("layer %zu (%s): %s", i, stem_kind_names[l->kind], dinn_last_error());
        l->weights = s->weight_count;
        l->biases = s->bias_count;
        s->weight_count += l->rows * l->columns;
        s->bias_count += l->bias_count;
    }
    return DINN_OK;
}

double stem_work(const stem *s) {
    double work = 0;
    for (const stem_layer *l = s->layers; l < s->layers + s->count; l++)
        work += positions(l) * (double)(l->rows + 1) * (double)l->columns;
    return work;
}

bool stem_has(const stem *s, stem_kind kind) {
    for (size_t i = 0; i < s->count; i++) {
        if (s->layers[i].kind == kind)
            return true;
    }
    return false;
}
