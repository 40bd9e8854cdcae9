// The kernels on either side of a library's products: one pass turns an operand into all its
// factors, and one turns the sums into an enclosure, adds the addend and applies the activation.
#ifndef DINN_GPU_FACTORS_H
#define DINN_GPU_FACTORS_H

#include "gpu/kernels/sums.h"

#ifdef HAS_BFLOAT16
// The least bfloat16 number that is at least x >= 0, and infinity for NaN.
FORMULA unsigned short bfloat16_above(real x) {
    return (unsigned short)((bits_of(lesser(x, lit(INFINITY))) + 0xffff) >> 16);
}
#endif

FORMULA void write_radii(const factor_arguments *job, place p, fast_factors f) {
#ifdef HAS_BFLOAT16
    if (job->bfloat16) {
        unsigned short *to = (unsigned short *)job->radii.buffer + position(&job->radii, p);
        to[0] = bfloat16_above(f.first);
        to[job->radii.plane] = bfloat16_above(f.second);
        return;
    }
#endif
    write_at(spot_of(&job->radii, p), f.first);
    write_at(moved(spot_of(&job->radii, p), job->radii.plane), f.second);
}

// A lane beyond `in` reads zero, and with no lift so are its factors.
FORMULA void make_factors(const factor_arguments *job) {
    fast_terms terms = unpack_terms(&job->terms);
    FOR_EACH_PLACE (p, job->mids.shape) {
        fast_factors f = no_factors();
        place inside = {p.batch, p.row, p.column, lanes_from(p.column, job->in.shape[COLUMN])};
        if (p.row < job->in.shape[ROW] && p.column < job->in.shape[COLUMN])
            f = factors_at(SCHEME_FAST, job->left, &job->in, spot_of(&job->in, inside), terms);
        write_at(spot_of(&job->mids, p), f.mid);
        write_radii(job, p, f);
    }
}

KERNEL(factors, factor, make_factors(&job))

// The radius and the terms cover every block, so the later blocks add their midpoints alone.
FORMULA interval enclose_sums(const finish_arguments *job, spot sums) {
    size_t plane = job->sums.plane;
    interval x = fast_enclosure(flushed(read_at(moved(sums, plane))), flushed(read_at(sums)),
                                unpack_terms(&job->terms));
    SEVERAL_AT_ONCE for (size_t block = 1; block < job->blocks; block++) {
        ball mid = {flushed(read_at(moved(sums, (block + 1) * plane))), lit(0)};
        x = interval_add(x, interval_from_ball(mid));
    }
    return x;
}

FORMULA void finish_elements(const finish_arguments *job, bool plain) {
    FOR_EACH_PLACE (p, job->after.out.shape) {
        spot sums = spot_of(&job->sums, p);
        write_sum(&job->after, p, plain ? interval_point(read_at(sums)) : enclose_sums(job, sums),
                  plain);
        activate(&job->after, p, plain);
    }
}

KERNEL(finish, finish,
       job.after.out.form == FORM_REAL ? finish_elements(&job, true) : finish_elements(&job, false))

#endif
