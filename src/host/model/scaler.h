// Moves intervals between raw units and the network's, in float64 on the device.
#ifndef DINN_MODEL_SCALER_H
#define DINN_MODEL_SCALER_H

#include "backend/pool.h"
#include "interval/format.h"
#include "model/model.h"

typedef struct {
    dinn_backend *backend;
    tensor shift, scale;
    tensor
        rounding; // the roundoff, normal and largest numbers; 0, 0 and infinity in real arithmetic
} scaler;

// With `rounding`, results also contain every evaluation that rounds its operands and each result
// to that format.
dinn_status scaler_open(scaler *s, tensor_pool *pool, const scaling *columns,
                        const number_format *rounding);
// Both work in place on float64 endpoints.
void scaler_to_network(const scaler *s, tensor x);
void scaler_from_network(const scaler *s, tensor y);

// The same on the host's rows, in place.
dinn_status scale_rows(dinn_interval *values, size_t rows, dinn_backend *backend,
                       const scaling *columns, const number_format *rounding,
                       void (*direction)(const scaler *s, tensor x));

// Fills a tensor of any form from raw rows, in real arithmetic.
dinn_status fill_scaled(tensor to, dinn_backend *backend, const scaling *columns,
                        const dinn_interval *values);

#endif
