// affine.h's two passes through a stem. Each element-wise operation is relaxed to slopes times its
// inputs, plus offsets.
#ifndef DINN_BOUNDS_STEM_FORMS_H
#define DINN_BOUNDS_STEM_FORMS_H

#include "model/stem_ops.h"

// A unit's coefficients are symbols x rows.
typedef struct {
    const network *net;
    size_t rows, symbols; // of the last forward pass
    unit_space boxes, slopes[3], offsets, weights;
    unit_space centres, coefficients;
    tensor patches, spare[2], sum;
} stem_forms;

dinn_status stem_forms_open(stem_forms *f, tensor_pool *pool, const network *net, size_t rows,
                            size_t symbols);

// `boxes` and `centres` are rows x inputs. Symbol s adds row s of `radii` to the input columns[s].
void stem_forms_forward(stem_forms *f, tensor boxes, tensor centres, tensor radii,
                        const size_t *columns, size_t symbols);
// From the objective's weights on the output to those on the input. It adds the rest to `total`,
// which has an element for each row.
void stem_forms_backward(const stem_forms *f, tensor total);

// As a dense layer has them: a row for each row, or for each symbol's.
static inline tensor stem_forms_output(const stem_forms *f, unit_space s) {
    return tensor_transposed(space_at(s, f->net->stem->c.output));
}

#endif
