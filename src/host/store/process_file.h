// A Gaussian process's part of a model file: its scalings, and the group /process.
#ifndef DINN_STORE_PROCESS_FILE_H
#define DINN_STORE_PROCESS_FILE_H

#include "model/model.h"
#include "store/h5.h"

void process_file_write(h5_file *file, const dinn_model *model);
dinn_status process_file_read(dinn_model *model, h5_file *file);

#endif
