// The rounding terms of the fast product, made on the host: on the card each thread would divide.
#ifndef DINN_GPU_TERMS_H
#define DINN_GPU_TERMS_H

#include "gpu/kernels/arguments.h"

// The radius is one sum over `depth` terms, whose midpoints are summed in blocks of `block`.
typedef struct {
    size_t depth, block;
    double
        radius_roundoffs; // the error of an operation of the radius's sum, over the unit roundoff
    bool flushes;
} sum_model;

// terms.c is compiled once for each precision.
packed_terms gpu_terms_32(sum_model model), gpu_terms_64(sum_model model);

static inline packed_terms terms_for(dinn_precision precision, sum_model model) {
    return precision == DINN_FLOAT32 ? gpu_terms_32(model) : gpu_terms_64(model);
}

#endif
