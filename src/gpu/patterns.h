// Sums of one large term and many equal small ones, each built to lose the most on some unit that
// is not what the error model says.
#ifndef DINN_GPU_PATTERNS_H
#define DINN_GPU_PATTERNS_H

#include "dinn.h"

enum { PATTERNS = 11 };

typedef struct {
    const char *tests;
    double large[2], small[2]; // by factor
    bool overflows;
} pattern;

pattern pattern_of(size_t number, dinn_precision precision);

#endif
