// The Gaussian kernel exp(-sum of sharpness * (a - b)^2) between two sets of points, in plain
// arithmetic. A feature's sharpness is 1 / bandwidth^2.
#ifndef DINN_PROCESS_KERNEL_H
#define DINN_PROCESS_KERNEL_H

#include "model/model.h"

// Column c of point i is values[c * stride + i].
typedef struct {
    size_t count, columns, stride;
    double *values;
} point_set;

dinn_status points_take(point_set *set, arena *memory, size_t count, size_t columns);
static inline point_set points_slice(point_set set, size_t first, size_t count) {
    return (point_set){count, set.columns, set.stride, set.values + first};
}
// The normalised midpoints of raw rows, in this order or, if that is NULL, their own. With no
// scaling, the rows are normalised already.
dinn_status points_from_rows(point_set *set, arena *memory, const span *rows, size_t count,
                             size_t columns, const scaling *s, const size_t *order);

typedef struct {
    const double *sharpness;
    int threads;
} kernel;

// Each takes a column-major matrix of a.count x b.count.
void kernel_fill(double *out, kernel k, point_set a, point_set b);
// The lower half of a with itself, and `extra` on the diagonal.
void kernel_fill_square(double *out, kernel k, point_set a, double extra);
// Adds to each slope the derivative, by that sharpness, of the sum of weights * kernel. With
// `square`, a is b and only the lower half counts.
dinn_status kernel_add_slopes(double *slopes, const double *weights, kernel k, point_set a,
                              point_set b, bool square);

// Column c of `out`, which is a.count x a.columns, becomes the derivative by that sharpness of the
// matrix of `a` with itself, times w.
void kernel_apply_slopes(double *out, kernel k, point_set a, const double *w);

#endif
