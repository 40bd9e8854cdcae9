// Models and data sets as HDF5 files. docs/file-formats.md has the layouts.
#ifndef DINN_STORE_STORE_H
#define DINN_STORE_STORE_H

#include "data/data.h"
#include "model/model.h"

dinn_status model_save(const dinn_model *model, const char *path);
dinn_status model_load(dinn_model **model, const char *path);

// Reads a text table, an HDF5 data set or images.
dinn_status data_load(dinn_data **data, const char *path, const data_request *request);

// The recipe that a model stores, with the order that its training dates turned out to have, after
// settings of how data is read.
dinn_status stored_recipe(dinn_recipe **recipe, const dinn_model *model,
                          const char *const *settings, size_t count);
// A request for the model's columns by that.
dinn_status model_request(data_request *request, dinn_recipe *recipe, const dinn_model *model,
                          bool targets);
dinn_status data_load_for(dinn_data **data, dinn_recipe *recipe, const dinn_model *model,
                          const char *path, const dinn_table *arrays, bool targets);

// Writes its usable rows to `out` as it reads them. The caller frees the summary.
dinn_status data_prepare(char **summary, const char *path, const data_request *request,
                         const char *out);

dinn_status model_describe(char **json, const dinn_model *model);
dinn_status file_describe(char **json, const char *path);
dinn_status totals_describe(char **json, const dinn_totals *totals);

#endif
