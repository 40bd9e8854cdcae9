// Images with their labels, from IDX or HDF5, as a table in memory: the columns x0, x1, ... channel
// by channel, and `label`.
#ifndef DINN_STORE_IMAGES_H
#define DINN_STORE_IMAGES_H

#include "data/data.h"

typedef struct {
    dinn_table table; // with no rows if the file holds no images
    grid shape;
    bool interleaved; // the file has the channels last
    bool has_classes; // its labels are whole numbers
} image_set;

dinn_status images_read(image_set *images, arena *memory, const char *path, bool with_labels);
// The request for them, with defaults for the features and the target.
dinn_status images_request(data_request *request, arena *memory, const image_set *images);

#endif
