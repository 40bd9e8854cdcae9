// A classifier's probabilities, and the classes that cannot be ruled out.
#ifndef DINN_BOUNDS_CLASSES_H
#define DINN_BOUNDS_CLASSES_H

#include "bounds/methods.h"

// Both are rows x classes, and `possible` may be NULL. A class is ruled out if another's logit is
// always larger.
dinn_status enclose_classes(span *probabilities, bool *possible, const predictor *p,
                            const span *features, size_t rows);

// These turn one row's logits into its probabilities: sharp bounds for a box of them, and plain
// numbers.
void softmax_bounds(span *values, size_t classes);
void softmax(double *values, size_t classes);

#endif
