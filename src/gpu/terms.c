#include "gpu/terms.h"

#include <string.h>

#include "interval/fp_mode.h"
#include "interval/scalar.h"

#include "formulas/product.h"

OPAQUE static void compute(packed_terms *packed, const sum_model *model) {
    scalar roundoff = (scalar)model->radius_roundoffs * ROUNDOFF;
    fast_terms terms = fast_terms_for((int)model->depth, roundoff, model->flushes);
    terms.gamma = rounding_growth((int)model->block, ROUNDOFF);
    const real values[] = {terms.gamma, terms.inflate, terms.floor, terms.lift};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        memcpy(&packed->bits[i], &values[i],
               sizeof *values); // every supported host is little-endian
}

packed_terms KERNELS(sum_model model) {
    packed_terms packed = {0};
    fp_state state = fp_mode_set(FP_UPWARD);
    compute(&packed, &model);
    fp_mode_restore(state);
    return packed;
}
