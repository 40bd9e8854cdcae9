// The host's view of the activations that formulas/catalogue.h lists.
#ifndef DINN_MODEL_ACTIVATION_H
#define DINN_MODEL_ACTIVATION_H

#include "formulas/catalogue.h"

#define ACTIVATION_ID(X, ID, name, relative, absolute) ACTIVATION_##ID,
typedef enum { DINN_ACTIVATIONS(ACTIVATION_ID, ) ACTIVATION_COUNT } activation_id;

#define DEFAULT_LEAK 0.01
// A smaller leak, but for 0, could be subnormal in float32, and its rounding beyond the allowance.
#define LEAST_LEAK 1e-30

typedef struct {
    map_id forward[2], backward[2]; // by RIGOROUS and PLAIN
    map_id relax, chord, box_forward, box_backward;
    int relative_error, absolute_error;
} activation_info;

extern const activation_info activations[ACTIVATION_COUNT];
extern const char *const activation_names[]; // ends in NULL

static inline bool activation_errs(activation_id id) {
    return activations[id].relative_error || activations[id].absolute_error;
}

#endif
