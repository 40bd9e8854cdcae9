// Small random models and data.
#ifndef DINN_TESTS_FIXTURES_H
#define DINN_TESTS_FIXTURES_H

#include "real_network.h"
#include "support.h"

enum { FEATURES = 3, TARGETS = 2 };

// FEATURES-7-5-TARGETS, with scalings, biases and real weights. The caller frees it.
dinn_model *draw_model(activation_id activation, dinn_precision precision);
span *draw_columns(size_t count, double radius);
// A random corner if `corner`, and otherwise a random point inside.
void draw_inside(number *points, const span *boxes, size_t count, bool corner);

#endif
