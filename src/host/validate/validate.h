// Validation of a backend: operations and whole training steps, made up here and run under an
// audit.
#ifndef DINN_VALIDATE_VALIDATE_H
#define DINN_VALIDATE_VALIDATE_H

#include "audit/audit.h"

dinn_status validate(dinn_validation **report, const dinn_backend_options *options, bool quick);

// With `quick` these leave out the large shapes.
dinn_status validate_elements(audit *a, dinn_precision precision, bool quick);
dinn_status validate_products(audit *a, dinn_precision precision, bool quick);
dinn_status validate_steps(audit *a, dinn_precision precision, bool quick);

// The same at one shape; a product's is its batches, rows, terms and columns.
dinn_status validate_elements_at(audit *a, dinn_precision precision, const size_t shape[AXES]);
dinn_status validate_products_at(audit *a, dinn_precision precision, const size_t sizes[4]);

#endif
