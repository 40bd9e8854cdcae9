// A network's layers and normalisation, under a group of a file. The file's own root is "".
#ifndef DINN_STORE_NETWORK_FILE_H
#define DINN_STORE_NETWORK_FILE_H

#include "model/model.h"
#include "store/h5.h"

// All but the parameters, and then those.
void network_file_write(h5_file *file, const char *root, const dinn_model *model);
void network_file_write_parameters(h5_file *file, const char *root, const dinn_model *model);
dinn_status network_file_read(dinn_model *model, h5_file *file, const char *root);

void write_scaling(h5_file *file, const char *group, const scaling *s);
dinn_status read_scaling(scaling *s, h5_file *file, const char *group, size_t count);

#endif
