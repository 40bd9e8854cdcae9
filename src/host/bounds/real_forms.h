// Affine coefficients as plain numbers, which pass through a layer by one real product in place of
// three. What that leaves out, of the weights' widths and of rounding, is added to the centres.
// It rests on the arithmetic that backend.h promises of a backend on the host.
#ifndef DINN_BOUNDS_REAL_FORMS_H
#define DINN_BOUNDS_REAL_FORMS_H

#include "model/network.h"

typedef struct {
    const network *net;
    tensor midpoints; // of the weights, laid out like them
    tensor errors;    // what each may err by, for each unit of a coefficient's size
    tensor floors;    // for slopes, and for sizes
    tensor sizes;
} real_forms;

// The network's weights must not change afterwards.
dinn_status real_forms_open(real_forms *f, tensor_pool *pool, const network *net, size_t rows);
// Layer i's coefficients are plain sums of (slope * c) * midpoint, over its inputs' coefficients c.
// `spread` reaches as far as the sum of the sizes of each input's. Adds to the centres all that
// the exact products with any of the weights may differ by.
void real_forms_add_errors(const real_forms *f, size_t i, tensor centres, tensor spread,
                           tensor slopes);

#endif
