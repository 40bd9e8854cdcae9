// The HDF5 data set, whose rows are read and written a page at a time.
#ifndef DINN_STORE_DATA_FILE_H
#define DINN_STORE_DATA_FILE_H

#include "data/intake.h"

// By part of a row: a group with `lower` and `upper`, or for labels a vector.
static const char *const part_paths[] = {[PART_FEATURES] = "/features",
                                         [PART_TARGETS] = "/targets",
                                         [PART_GROUPS] = "/group",
                                         [PART_WEEKS] = "/week"};
static const char *const end_names[] = {"lower", "upper"};

// Hands over every row of in->data->path. With `may_stay`, a large file stays open, for the data's
// store to read from.
dinn_status data_from_file(intake *in, bool may_stay);

// A sink that writes the usable rows to `path`. Whatever happens, end with data_writer_close.
dinn_status data_writer_open(row_sink *sink, const char *path);
// The file is kept if `status` is good. Returns the outcome.
dinn_status data_writer_close(row_sink sink, dinn_status status);

#endif
