// A network's stem: the convolutions, poolings and recurrent layers that come before its dense
// ones.
#ifndef DINN_MODEL_STEM_H
#define DINN_MODEL_STEM_H

#include "base/error.h"
#include "model/activation.h"

// Units lie channel by channel, and in a channel row by row. A sequence has a height of 1.
typedef struct {
    size_t channels, height, width;
} grid;

static inline size_t grid_size(grid g) { return g.channels * g.height * g.width; }

typedef enum {
    STEM_CONV,
    STEM_AVERAGE_POOL,
    STEM_MAX_POOL,
    STEM_ELMAN,
    STEM_GRU,
    STEM_LSTM,
    STEM_KINDS
} stem_kind;

extern const char *const stem_kind_names[]; // ends in NULL

static inline bool is_recurrent(stem_kind kind) { return kind >= STEM_ELMAN; }
static inline bool is_pooling(stem_kind kind) { return kind != STEM_CONV && !is_recurrent(kind); }

enum { MOST_STEM_SIZE = 100000, MOST_STEM_LAYERS = 100 };

// docs/layers.md has each kind's formulas, and the order of its parameters.
typedef struct {
    stem_kind kind;
    size_t units;                // a convolution's filters, or a state's size
    size_t kernel[2], stride[2]; // down and across
    size_t padding[4];           // above, left, below and right
    activation_id activation;    // of the output; an Elman layer's own; unused by the other cells
    double leak;
    bool every_step; // a recurrent layer gives all its states, and not only the last
    // From stem_lay_out:
    grid in, out;
    size_t rows, columns, bias_count; // of its weights
    size_t weights, biases;           // their places among the stem's
} stem_layer;

// Zeroed, there is none. In a model, its weights come first among the weights, and likewise its
// biases.
typedef struct {
    grid input;
    size_t count;
    stem_layer *layers;
    size_t weight_count, bias_count;
} stem;

// Works out a layer's sizes. Fails if it does not fit that input.
dinn_status stem_layer_fit(stem_layer *l, grid in);
// The same for all, with a message that numbers the layer from 0.
dinn_status stem_lay_out(stem *s);

static inline grid stem_output(const stem *s) {
    return s->count ? s->layers[s->count - 1].out : s->input;
}

// The multiplications in a row's forward pass.
double stem_work(const stem *s);
bool stem_has(const stem *s, stem_kind kind);

#endif
