// Each activation from its textbook definition, sharing no code with the engine.
#ifndef DINN_TESTS_ACTIVATIONS_H
#define DINN_TESTS_ACTIVATIONS_H

#include <mpfr.h>

#include "model/activation.h"

typedef long double number;

typedef struct {
    number (*value)(number z, number leak);
    number (*slope)(number z, number leak); // at a kink, either side's at random
    // Where f(z) - s * z may be extreme, besides 0 and the negative of this.
    number (*turn)(number s);
    void (*apply)(mpfr_t z, double leak);
    int relative_error, absolute_error; // as docs/guarantees.md has them, in roundoffs
} known_activation;

const known_activation *known(activation_id id);

#endif
