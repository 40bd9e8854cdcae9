// A whole model, for a file that holds more.
#ifndef DINN_STORE_MODEL_FILE_H
#define DINN_STORE_MODEL_FILE_H

#include "model/model.h"
#include "store/h5.h"

void model_file_write(h5_file *file, const dinn_model *model);

#endif
