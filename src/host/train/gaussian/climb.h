// The search for a Gaussian process's hyperparameters. An evaluation costs the cube of the rows, so
// they are first found on a few hundred, from several starts, and then on twice as many again and
// again. Few evaluations are left for all the rows.
#ifndef DINN_TRAIN_CLIMB_H
#define DINN_TRAIN_CLIMB_H

#include "process/ascent.h"
#include "process/coordinates.h"
#include "train/stage.h"

// The most rows that a search starts on, and that one with inducing points fits exactly on its way.
enum { MOST_FIRST_ROWS = 700, MOST_ROWS_ON_THE_WAY = 2000 };
#define CANNOT_FACTORISE()                                                                         \
    BAD_INPUT("the kernel matrix cannot be factorised; raise model.noise_variance")

typedef struct {
    const training_run *run;
    size_t index, evaluations;
    arena memory;
    coordinates c;
    point_set x, y; // shuffled, with the rows that repeat another last
    size_t distinct;
    size_t rows; // the first so many count
    inducing_sums sums;
    bool induces; // by now
    double *room;
    likelihood tried, best;
} fitter;

// Both leave the peak in `a`, and its likelihood in f->best. The second also chooses
// f->sums.points, and if nothing is open, it does only that.
dinn_status climb_exactly(ascent *a, fitter *f);
dinn_status climb_with_inducing_points(ascent *a, fitter *f);
// The rows that so many inducing points are chosen from.
size_t climb_candidates(size_t points, size_t rows);

// One evaluation, whose context is the fitter.
height climb_height;
// DINN_STOPPED if the caller has asked for that.
dinn_status climb_check_goes_on(const fitter *f);

#endif
