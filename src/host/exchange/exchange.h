// Networks to and from other programs.
#ifndef DINN_EXCHANGE_EXCHANGE_H
#define DINN_EXCHANGE_EXCHANGE_H

#include <stdio.h>

#include "model/model.h"

dinn_status onnx_read(dinn_model **model, const char *path);
// The midpoint network. A failure to write is left in the stream, as it is for the next.
dinn_status onnx_write(FILE *file, const dinn_model *model);
// `name` begins the name of its function.
dinn_status c_source_write(FILE *file, const dinn_model *model, const char *name);

// By activation; NULL for the identity, and where dinn knows no operator.
extern const char *const onnx_activations[ACTIVATION_COUNT];

// Keys of ONNX metadata, whose values are lists of names in JSON.
#define ONNX_FEATURES "dinn.features"
#define ONNX_TARGETS "dinn.targets"
// ONNX's numbers for types.
enum { ONNX_FLOAT = 1, ONNX_INT32 = 6, ONNX_INT64 = 7, ONNX_BOOL = 9, ONNX_DOUBLE = 11 };

#endif
