// A model knows the rows that its weights have seen by a hash of their midpoints, which no
// tolerance changes. A later run that starts from it can then keep those rows out of calibration.
#ifndef DINN_TRAIN_FINGERPRINTS_H
#define DINN_TRAIN_FINGERPRINTS_H

#include "data/row_set.h"
#include "model/model.h"

// Of more, it keeps the lowest. It then knows just the rows whose hash is as low, which are as good
// as a random sample.
enum { MOST_FINGERPRINTS = 1 << 18 };

typedef enum { ROW_NEW, ROW_PERHAPS_SEEN, ROW_SEEN } familiarity;

dinn_status fingerprints_add(dinn_model *model, row_set rows);
static inline bool fingerprints_are_partial(const dinn_model *model) {
    return model->record.fingerprint_count >= MOST_FINGERPRINTS;
}
// The model must have some.
familiarity fingerprints_judge(const dinn_model *model, examples page, size_t row);

#endif
