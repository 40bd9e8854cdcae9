// Affine propagation, in the network's units. Forward, each unit is a centre plus a coefficient for
// each symbol, and also a box; the two meet at every unit. Backward, an output is
// carried through the same relaxations to a linear bound in all the inputs.
#ifndef DINN_BOUNDS_AFFINE_H
#define DINN_BOUNDS_AFFINE_H

#include "bounds/real_forms.h"
#include "bounds/stem_forms.h"

// Over its box, an objective lies in `constant` + the sum of slopes[i] * x[i], and in `range`. The
// arrays have an element for each box, and `slopes` one for each of its inputs.
typedef struct {
    span *range, *constant;
    double *slopes;
} linear_bounds;

// An output, or with a sign of -1 its negative.
typedef struct {
    size_t output;
    double sign;
} objective;

// A layer's activation lies in `a`, and in slope * z + offsets. After a backward pass, `weight` is
// the objective's slope in z.
typedef struct {
    tensor slope, offsets, a, weight;
} relaxation;

typedef struct {
    tensor_pool *pool;
    const network *net;
    size_t capacity, rows;    // the most boxes in a pass, and those in the last
    size_t symbols, *columns; // the inputs that have a symbol
    size_t most_symbols;      // that it has room for
    bool narrows_outputs;     // set it if the forward pass's own outputs will be used
    tensor constants;
    tensor first_weights; // a row for each symbol
    stem_forms stem;      // if the network has one
    real_forms real;      // if the coefficients are real
    relaxation input, *layers;
    tensor centres[2], coefficients[2], radii, z, spread, total, sum;
    span *staged, *outputs; // on the host; `outputs` is the last forward pass's
} affine;

// `boxes` are all those that will come, or ones that hold them, and decide which inputs get
// symbols. A pass takes up to `most_rows` boxes, or fewer if they are large. `allowance` widens the
// network.
dinn_status affine_open(affine *f, tensor_pool *pool, const network *net, const span *boxes,
                        size_t count, size_t most_rows, bool allowance);
// Chooses the symbols again for other boxes, unless they are more than it has room for.
dinn_status affine_reuse(bool *fits, affine *f, const span *boxes, size_t count);
dinn_status affine_forward(affine *f, const span *boxes, size_t rows);
// For each box of the last forward pass, its own objective or, with a `stride` of 0, the first.
dinn_status affine_backward(linear_bounds out, affine *f, const objective *objectives,
                            size_t stride);

dinn_status linear_bounds_take(linear_bounds *out, arena *memory, size_t boxes, size_t inputs);
// How much each input bends the network, as search.h has it.
dinn_status affine_influence(double **influence, const affine *f);
// The multiplications that a box takes, counted as if of real numbers.
size_t affine_work(const affine *f);

#endif
