// The kinds of model, and what makes a network one of dropout.
#ifndef DINN_MODEL_KIND_H
#define DINN_MODEL_KIND_H

#include <stddef.h>
#include <stdint.h>

typedef enum { MODEL_NETWORK, MODEL_DROPOUT, MODEL_PROCESS } model_kind;

extern const char *const model_kind_names[]; // ends in NULL

// Zeroed, there is no dropout.
typedef struct {
    size_t samples; // the thinned networks that a prediction averages
    double rate;    // of dropping a hidden unit
    double jitter;  // the standard deviation of the noise on normalised features in training
    uint32_t seed;  // of the thinned networks
} model_dropout;

#define MOST_DROPOUT 0.95
enum { MOST_SAMPLES_OF_DROPOUT = 10000, MOST_CLASSES = 100 };

#endif
