// Device tensors that are freed together, and copies between them and float64 arrays on the host.
// The first failure sticks: later calls do nothing, so a run of calls needs one check at its end,
// before any operation uses the tensors.
#ifndef DINN_BACKEND_POOL_H
#define DINN_BACKEND_POOL_H

#include "backend/backend.h"
#include "base/arena.h"

typedef struct {
    dinn_backend *backend;
    dinn_status status;
    arena host; // for host arrays that live as long as the tensors
    struct pool_entry *last;
} tensor_pool;

// A dense matrix of zeros.
tensor pool_matrix(tensor_pool *pool, dinn_precision precision, tensor_form form, size_t rows,
                   size_t columns);
// A dense matrix of endpoints around `values`.
tensor pool_intervals(tensor_pool *pool, dinn_precision precision, size_t rows, size_t columns,
                      const dinn_interval *values);
void pool_free(tensor_pool *pool);
// Declares a pool that is freed when it goes out of scope.
#define SCRATCH_POOL(name, backend) [[gnu::cleanup(pool_free)]] tensor_pool name = {backend}

// A routine, recorded if the backend can do that. It lasts as long as the pool.
typedef struct {
    routine calls;
    recording *recorded;
} pool_routine;

pool_routine pool_record(tensor_pool *pool, routine calls);
void pool_replay(const tensor_pool *pool, const pool_routine *kept);

// A view, shaped like `like`, of a buffer that holds an array of dinn_interval.
tensor tensor_of_intervals(device_buffer *buffer, tensor like);
// Fills a tensor of any form and precision from endpoints. A real tensor takes their midpoints, and
// overwrites them.
void tensor_take_ends(dinn_backend *backend, tensor to, tensor ends);

// Host arrays are row-major. An interval tensor that is written encloses the host's intervals; a
// real one takes their midpoints. Each call waits for the device, and returns the pool's status.
dinn_status pool_write(tensor_pool *pool, tensor to, const dinn_interval *from);
dinn_status pool_read(tensor_pool *pool, dinn_interval *to, tensor from);

// The same for a real row and plain numbers, which are only rounded to its precision.
dinn_status pool_write_numbers(tensor_pool *pool, tensor to, const double *from);
dinn_status pool_read_numbers(tensor_pool *pool, double *to, tensor from);

// The same for a dense tensor and midpoints that are followed by as many radii. What is read is
// exact in the tensor's precision.
dinn_status pool_write_balls(tensor_pool *pool, tensor to, const double *from);
dinn_status pool_read_balls(tensor_pool *pool, double *to, tensor from);

#endif
