// A classifier's probabilities, and the classes that cannot be ruled out.
#ifndef DINN_BOUNDS_CLASSES_H
#define DINN_BOUNDS_CLASSES_H

#include "bounds/methods.h"

// Both are rows x classes, and `possible` may be NULL. A class is ruled out if another's logit is
// always larger.
dinn_status enclose_classes(span *probabilities, bool *possible, const predictor *p,
                            const span *features, size_t rows);

// Of the model with a last layer that gives the differences of the logits. It lives in `memory`.
dinn_status contrast_predictor(predictor *of_pairs, arena *memory, const predictor *p);

// Turns boxes of logits, rows x classes, into sharp bounds on their probabilities.
dinn_status softmax_bounds(span *values, dinn_backend *backend, size_t rows, size_t classes);
// The same for one row of plain numbers.
void softmax(double *values, size_t classes);

#endif
