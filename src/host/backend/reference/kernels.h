// The reference backend's arithmetic; kernels.c is compiled once for each precision.
#ifndef DINN_REFERENCE_KERNELS_H
#define DINN_REFERENCE_KERNELS_H

#include "backend/backend.h"

typedef struct {
    void (*product)(const product_call *call);
    void (*map)(const map_call *call);
} reference_kernels;

extern const reference_kernels reference_kernels_32, reference_kernels_64;
// The same with NORMAL_ONLY, for the arithmetic of OpenCL.
extern const reference_kernels normal_kernels_32, normal_kernels_64;

#endif
