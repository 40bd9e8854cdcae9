// Products through a backend's `gemm`. A fast one goes in pieces that fit the scratch memory, where
// its factors are laid out so that the midpoints are summed block by block and the radius at once.
#ifndef DINN_GPU_PIECE_H
#define DINN_GPU_PIECE_H

#include "gpu/gpu.h"

enum { BFLOAT16_BYTES = 2 };

// Submits the sums of a * b, and gives what the finishing kernel needs but for `after`. With
// `strict`, the radius gets less room for its rounding than the error model gives it.
finish_arguments piece_sums(gpu *g, piece_shape shape, tensor a, tensor b, bool strict);

// Gives false, and does nothing, unless the device accepts every piece. `then` may be NULL.
bool enclose_by_pieces(gpu *g, const product_call *call, const map_call *then);

#endif
