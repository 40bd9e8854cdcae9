#include "model/activation.h"

#include <stddef.h>

#define INFO(X, ID, name, relative, absolute)                                                      \
    {{MAP_##ID##_FORWARD, MAP_PLAIN_##ID##_FORWARD},                                               \
     {MAP_##ID##_BACKWARD, MAP_PLAIN_##ID##_BACKWARD},                                             \
     MAP_##ID##_RELAX,                                                                             \
     MAP_PLAIN_##ID##_CHORD,                                                                       \
     MAP_PLAIN_##ID##_BOX_FORWARD,                                                                 \
     MAP_PLAIN_##ID##_BOX_BACKWARD,                                                                \
     relative,                                                                                     \
     absolute},
const activation_info activations[ACTIVATION_COUNT] = {DINN_ACTIVATIONS(INFO, )};

#define NAME(X, ID, name, relative, absolute) #name,
const char *const activation_names[] = {DINN_ACTIVATIONS(NAME, ) nullptr};
