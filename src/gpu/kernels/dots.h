// Small and thin products in one kernel: each element of the result is a fold of its terms.
#ifndef DINN_GPU_DOTS_H
#define DINN_GPU_DOTS_H

#include "gpu/kernels/folds.h"
#include "gpu/kernels/sums.h"

FORMULA interval own_terms(const product_arguments *job, scheme s, fold_thread t) {
    fast_terms terms = unpack_terms(&job->terms);
    place top = {t.p.batch, t.share, t.p.column, t.p.lanes};
    spot row = repeated(spot_of(&job->a, place_of(t.p.batch, t.p.row, t.share)));
    spot column = spot_of(&job->b, top);
    partial_sum sum = empty_sum();
    size_t a_step = t.shares * job->a.stride[COLUMN], b_step = t.shares * job->b.stride[ROW];
    for (size_t done = 0; done < t.terms; done += job->block) {
        int count = (int)(t.terms - done < job->block ? t.terms - done : job->block);
        SEVERAL_AT_ONCE for (int i = 0; i < count; i++) {
            add_term(s, &sum, factors_at(s, true, &job->a, moved(row, (done + i) * a_step), terms),
                     factors_at(s, false, &job->b, moved(column, (done + i) * b_step), terms));
        }
        end_block(s, &sum, terms, count);
    }
    return sum.total;
}

FORMULA void multiply_by_dots(const product_arguments *job, scheme s, SHARED interval *handed) {
    fold_thread t = fold_thread_of(&job->fold, job->after.out.shape);
    interval x = t.active ? own_terms(job, s, t) : interval_point(lit(0));
    x = fold_line(t, x, s == SCHEME_REAL ? MAP_PLAIN_ADD : MAP_ADD, handed);
    if (t.active && t.share == 0) {
        write_sum(&job->after, t.p, x, s == SCHEME_REAL);
        activate(&job->after, t.p, s == SCHEME_REAL);
    }
}

KERNEL(dots_real, product, HANDED(handed); multiply_by_dots(&job, SCHEME_REAL, handed))
KERNEL(dots_exact, product, HANDED(handed); multiply_by_dots(&job, SCHEME_EXACT, handed))
KERNEL(dots_fast, product, HANDED(handed); multiply_by_dots(&job, SCHEME_FAST, handed))

#endif
