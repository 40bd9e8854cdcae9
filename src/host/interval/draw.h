// Seeded numbers for validation and tests. Each thread draws the same ones on every machine.
#ifndef DINN_INTERVAL_DRAW_H
#define DINN_INTERVAL_DRAW_H

#include "interval/format.h"
#include "interval/span.h"

void draw_restart(void);
size_t draw_below(size_t count);
double draw_between(double low, double high);

// Finite: ordinary, subnormal, huge, whole, or next to a point where a formula changes branch.
double draw_hostile(dinn_precision precision);
// A point, a narrow interval or a wide one, now and then unbounded.
span draw_hostile_interval(dinn_precision precision);

#endif
