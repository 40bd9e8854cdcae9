// Making a kernel ready: from the cache, or else from its text.
#ifndef DINN_OPENCL_PROGRAM_H
#define DINN_OPENCL_PROGRAM_H

#include "opencl/device.h"

// NULL after a failure.
cl_kernel opencl_kernel(opencl_device *d, dinn_precision precision, kernel_id id);

#endif
