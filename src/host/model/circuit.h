// A stem as a list of a few kinds of operation on runs of units. Every pass is written for those,
// so a new kind of layer is only a new way to wire them.
#ifndef DINN_MODEL_CIRCUIT_H
#define DINN_MODEL_CIRCUIT_H

#include <stdint.h>

#include "base/arena.h"
#include "model/stem.h"

// `at` is its place where every value is kept, and `slot` where one takes the place of another that
// is done with.
typedef struct {
    size_t size, at, slot;
    size_t last_use;
    bool is_zero;
} wire_value;

typedef struct {
    const wire_value *value;
    size_t first, count;
} wire;

typedef enum {
    OP_MOVE,   // the units of in[0] that the index names, or zeros
    OP_TALLY,  // each unit of in[0] added to the one that the index names, if any
    OP_LINEAR, // weights times in[0], plus biases; with an index, times a column of its units for
               // each position
    OP_ACTIVATE,
    OP_SHARE, // in[0] over the size of the layer's kernel
    OP_ADD,
    OP_MAX,
    OP_BLEND, // in[0] * in[1] + (1 - in[0]) * in[2]
} op_kind;

// Whether its output is a fixed linear function of its one input, given the weights.
static inline bool op_carries(op_kind kind) {
    return kind == OP_MOVE || kind == OP_TALLY || kind == OP_LINEAR;
}
// Whether it chooses between two inputs, or mixes them.
static inline bool op_chooses(op_kind kind) { return kind == OP_MAX || kind == OP_BLEND; }

#define NO_INDEX SIZE_MAX

typedef struct {
    op_kind kind;
    const stem_layer *layer;
    wire out, in[3];
    size_t inputs;
    bool adds[3]; // in a backward pass, whether a later operation has already given that input a
                  // gradient
    size_t index, positions;
    size_t piece; // the positions that are gathered at once; the index lists piece after piece
    size_t row, column, rows, columns, bias; // its part of the layer's parameters
    activation_id activation;
} operation;

typedef struct {
    size_t count;
    operation *ops;
    wire input, output;
    size_t units, slots;          // that the two kinds of place take
    size_t widest, most_gathered; // of any wire; by a linear operation
    size_t index_count;
    double *indices;
} circuit;

typedef struct {
    size_t room;  // a convolution gathers about so many units at a time, or those of one position
    bool tallies; // whether OP_TALLY may be used, which has no allowance
} wiring_options;

dinn_status circuit_of(circuit *c, arena *memory, const stem *s, wiring_options options);

#endif
