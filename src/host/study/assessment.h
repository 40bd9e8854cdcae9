// How a model does on some rows: all that a report shows of them. Those of several folds add up.
#ifndef DINN_STUDY_ASSESSMENT_H
#define DINN_STUDY_ASSESSMENT_H

#include "bounds/predict.h"
#include "store/json.h"

typedef struct {
    const dinn_data *data;
    const char *method;
    uint64_t digest;             // of the scored rows' targets, in any order
    size_t first_row, last_row;  // to draw, from 1
    score_sums *sums, *box_sums; // by target; the second stay empty if the method is `box`
    double *tallies;             // by target: see assessment.c
    double *points;              // the rows to draw, in order
    size_t point_count, most_points;
} assessment;

dinn_status assessment_open(assessment *a, arena *memory, const dinn_data *data,
                            const dinn_study_options *options);
// Adds these rows of the data, which are complete.
dinn_status assessment_add(assessment *a, const predictor *p, row_set rows);
void assessment_merge(assessment *a, const assessment *more);

// Sets `scores`, and perhaps `box_scores`.
dinn_status assessment_write_scores(json_t *result, const assessment *a);
// Sets those, and `method`, `scored_rows`, `features`, `targets` and `drawn`.
dinn_status assessment_write(json_t *result, const assessment *a);

#endif
