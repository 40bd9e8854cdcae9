// The attributes of a stem's layers, and of a shape.
#ifndef DINN_STORE_STEM_FILE_H
#define DINN_STORE_STEM_FILE_H

#include "model/stem.h"
#include "store/h5.h"

void write_grid(h5_file *file, const char *group, grid shape);
grid read_grid(h5_file *file, const char *group);

// Those that give its sizes. The kind and the activation are the caller's.
void write_stem_layer(h5_file *file, const char *group, stem_layer l);
void read_stem_layer(stem_layer *l, h5_file *file, const char *group);

#endif
