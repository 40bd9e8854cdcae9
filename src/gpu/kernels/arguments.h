// What the host and the kernels agree on. Each kernel takes one structure, by value.
#ifndef DINN_GPU_ARGUMENTS_H
#define DINN_GPU_ARGUMENTS_H

#include "backend/tensor.h"
#include "formulas/catalogue.h"

enum {
    BLOCK_THREADS = 256,
    // A block of the tiled product takes a square of the result, and each thread a smaller one.
    TILE_SIDE = 64,
    THREAD_SIDE = 4,
    DEEPEST_TILE = 16,
};

// K(name, kind): the kernels apart from the maps, each of which is map_ID and of the kind `map`. A
// kernel takes a kind_arguments, and kind_TENSORS(T) has T(label, member) for each tensor in that.
#define DINN_KERNELS(K)                                                                            \
    K(convert, move)                                                                               \
    K(gather, move)                                                                                \
    K(scatter, move)                                                                               \
    K(reduce, reduce)                                                                              \
    K(dots_real, product)                                                                          \
    K(dots_exact, product)                                                                         \
    K(dots_fast, product)                                                                          \
    K(tiles_real, product)                                                                         \
    K(tiles_exact, product)                                                                        \
    K(tiles_fast, product)                                                                         \
    K(factors, factor)                                                                             \
    K(finish, finish)

// In the order of the kernels above.
typedef enum { SCHEME_REAL, SCHEME_EXACT, SCHEME_FAST } scheme;

// The bits of each of the fast_terms of formulas/product.h, in the kernel's precision.
typedef struct {
    size_t bits[4];
} packed_terms;

typedef struct {
    tensor out[MAP_MOST_OUTPUTS], in[MAP_MOST_INPUTS], constants;
} map_arguments;

#define map_TENSORS(T)                                                                             \
    T(out0, out[0])                                                                                \
    T(out1, out[1])                                                                                \
    T(out2, out[2]) T(in0, in[0]) T(in1, in[1]) T(in2, in[2]) T(in3, in[3]) T(k, constants)

typedef struct {
    tensor out, in, index;
} move_arguments;

#define move_TENSORS(T) T(out, out) T(in, in) T(index, index)

// A fold gives each element of its result to one line of a block's threads, which share out its
// terms. The line lies along x if `along`, and otherwise along y. Its length is a power of two, and
// at most the number of terms.
typedef struct {
    size_t terms;
    int along;
} fold_shape;

typedef struct {
    tensor out, in;
    fold_shape fold;
    size_t stride; // of the terms
    map_id combine;
} reduce_arguments;

#define reduce_TENSORS(T) T(out, out) T(in, in)

enum { ACTIVATION_MOST_INPUTS = 3 };

// What follows a product's sums: out = sums + addend, and then an activation's map if `activated`
// has a buffer. A whole map_arguments would pass the 1,024 bytes that OpenCL promises a kernel.
typedef struct {
    tensor out, addend;
    tensor activated, in[ACTIVATION_MOST_INPUTS], constants;
    map_id activation;
} epilogue;

#define EPILOGUE_TENSORS(T)                                                                        \
    T(out, after.out)                                                                              \
    T(addend, after.addend)                                                                        \
    T(activated, after.activated)                                                                  \
    T(in0, after.in[0]) T(in1, after.in[1]) T(in2, after.in[2]) T(k, after.constants)

typedef struct {
    tensor a, b;
    fold_shape fold;
    size_t block; // the most terms that a thread sums before it adds them outward
    packed_terms terms;
    epilogue after;
} product_arguments;

#define product_TENSORS(T) T(a, a) T(b, b) EPILOGUE_TENSORS(T)

// `mids` and `radii` are at least as large as `in`, and zero beyond it. The planes of `radii` are
// the first and second factors; with `bfloat16` its positions count numbers of 16 bits.
typedef struct {
    tensor in, mids, radii;
    packed_terms terms;
    int left, bfloat16;
} factor_arguments;

#define factor_TENSORS(T) T(in, in) T(mids, mids) T(radii, radii)

// `sums` is a real product, or the radius with the midpoints of `blocks` blocks, `plane` apart,
// after it.
typedef struct {
    tensor sums;
    size_t blocks;
    packed_terms terms;
    epilogue after;
} finish_arguments;

#define finish_TENSORS(T) T(sums, sums) EPILOGUE_TENSORS(T)

#endif
