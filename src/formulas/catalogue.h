// The list of element-wise maps. A backend expands it into kernels and the host into names, so
// neither changes when a map is added. maps.h defines the functions.
#ifndef DINN_FORMULAS_CATALOGUE_H
#define DINN_FORMULAS_CATALOGUE_H

// A(X, ID, name, relative, absolute): the errors that a prediction allows someone else's evaluation
// of the activation, in units of the roundoff. One with an absolute error counts as smooth: its
// values are taken to come from a series, and so to be costly and to have rounding noise.
#define DINN_ACTIVATIONS(A, X)                                                                     \
    A(X, IDENTITY, identity, 0, 0)                                                                 \
    A(X, RELU, relu, 0, 0)                                                                         \
    A(X, LEAKY_RELU, leaky_relu, 3, 0)                                                             \
    A(X, TANH, tanh, 0, 16)                                                                        \
    A(X, SIGMOID, sigmoid, 0, 16)

#define DINN_ACTIVATION_MAPS(X, ID, name, relative, absolute)                                      \
    X(ID##_FORWARD, name##_forward, 1, 1, 1, RIGOROUS)                                             \
    X(ID##_BACKWARD, name##_backward, 1, 3, 1, RIGOROUS)                                           \
    X(PLAIN_##ID##_FORWARD, name##_forward, 1, 1, 1, PLAIN)                                        \
    X(PLAIN_##ID##_BACKWARD, name##_backward, 1, 3, 1, PLAIN)

// What affine forms and the `bounds` stage need of an activation.
#define DINN_RELAXATION_MAPS(X, ID, name, relative, absolute)                                      \
    X(ID##_RELAX, name##_relax, 2, 2, 4, RIGOROUS)                                                 \
    X(PLAIN_##ID##_CHORD, name##_chord, 1, 2, 1, PLAIN)                                            \
    X(PLAIN_##ID##_BOX_FORWARD, name##_box_forward, 2, 2, 1, PLAIN)                                \
    X(PLAIN_##ID##_BOX_BACKWARD, name##_box_backward, 2, 4, 1, PLAIN)

// X(ID, function, outputs, inputs, constants, arithmetic). A RIGOROUS map encloses its result. A
// PLAIN one reads and writes real tensors, approximately, and may flush subnormals.
#define DINN_MAPS(X)                                                                               \
    X(COPY, copy_map, 1, 1, 0, RIGOROUS)                                                           \
    X(FROM_REAL, from_real_map, 1, 1, 0, RIGOROUS)                                                 \
    X(ADD, add_map, 1, 2, 0, RIGOROUS)                                                             \
    X(SUB, sub_map, 1, 2, 0, RIGOROUS)                                                             \
    X(MUL, mul_map, 1, 2, 0, RIGOROUS)                                                             \
    X(DIV, div_map, 1, 2, 0, RIGOROUS)                                                             \
    X(MIN, min_map, 1, 2, 0, RIGOROUS)                                                             \
    X(MAX, max_map, 1, 2, 0, RIGOROUS)                                                             \
    X(SQUARE, square_map, 1, 1, 0, RIGOROUS)                                                       \
    X(SQRT, sqrt_map, 1, 1, 0, RIGOROUS)                                                           \
    X(ABS, abs_map, 1, 1, 0, RIGOROUS)                                                             \
    X(EXP, exp_map, 1, 1, 0, RIGOROUS)                                                             \
    X(LOG, log_map, 1, 1, 0, RIGOROUS)                                                             \
    X(TANH, tanh_map, 1, 1, 0, RIGOROUS)                                                           \
    X(SIGMOID, sigmoid_map, 1, 1, 0, RIGOROUS)                                                     \
    X(MIDPOINT, midpoint_map, 1, 1, 0, RIGOROUS)                                                   \
    X(RADIUS, radius_map, 1, 1, 0, RIGOROUS)                                                       \
    X(WIDTH, width_map, 1, 1, 0, RIGOROUS)                                                         \
    X(BETA, beta_map, 1, 1, 0, RIGOROUS)                                                           \
    X(LOOSEN, loosen_map, 1, 1, 2, RIGOROUS)                                                       \
    X(WIDTH_LIMIT, width_limit_map, 1, 2, 1, RIGOROUS)                                             \
    X(SIZE_LIMIT, size_limit_map, 1, 1, 1, RIGOROUS)                                               \
    X(TO_NETWORK, to_network_map, 1, 3, 3, RIGOROUS)                                               \
    X(FROM_NETWORK, from_network_map, 1, 3, 3, RIGOROUS)                                           \
    X(GUARD, guard_map, 1, 2, 1, RIGOROUS)                                                         \
    X(MULADD, muladd_map, 1, 3, 0, RIGOROUS)                                                       \
    X(ADD_SIZES, add_sizes_map, 1, 2, 0, RIGOROUS)                                                 \
    X(MEET, meet_map, 1, 3, 0, RIGOROUS)                                                           \
    X(SUBSTITUTE, substitute_map, 2, 4, 0, RIGOROUS)                                               \
    X(BLEND, blend_map, 1, 3, 0, RIGOROUS)                                                         \
    X(BLEND_BACKWARD, blend_backward_map, 3, 4, 0, RIGOROUS)                                       \
    X(SPLIT, split_map, 2, 3, 0, RIGOROUS)                                                         \
    X(SQUARED_ERROR, squared_error_map, 2, 2, 1, RIGOROUS)                                         \
    X(SGD, sgd_rule, 1, 2, K_COUNT, RIGOROUS)                                                      \
    X(MOMENTUM, momentum_rule, 2, 3, K_COUNT, RIGOROUS)                                            \
    X(ADAM, adam_rule, 3, 4, K_COUNT, RIGOROUS)                                                    \
    X(I_ADAM, i_adam_rule, 3, 4, K_COUNT, RIGOROUS)                                                \
    X(PLAIN_ADD, plain_add_map, 1, 2, 0, PLAIN)                                                    \
    X(PLAIN_MUL, plain_mul_map, 1, 2, 0, PLAIN)                                                    \
    X(PLAIN_ABS, abs_map, 1, 1, 0, PLAIN)                                                          \
    X(PLAIN_ADD_SIGNED, plain_add_signed_map, 1, 3, 0, PLAIN)                                      \
    X(PLAIN_MAX, max_map, 1, 2, 0, PLAIN)                                                          \
    X(PLAIN_BLEND, plain_blend_map, 1, 3, 0, PLAIN)                                                \
    X(PLAIN_BLEND_BACKWARD, blend_backward_map, 3, 4, 0, PLAIN)                                    \
    X(PLAIN_PICK, plain_pick_map, 1, 4, 0, PLAIN)                                                  \
    X(PLAIN_SPLIT, plain_split_map, 2, 3, 0, PLAIN)                                                \
    X(PLAIN_ROTATE, plain_rotate_map, 2, 2, 2, PLAIN)                                              \
    X(PLAIN_PINBALL, plain_pinball_map, 2, 2, 2, PLAIN)                                            \
    X(PLAIN_SQUARED_ERROR, plain_squared_error_map, 2, 2, 1, PLAIN)                                \
    X(PLAIN_SGD, plain_sgd_rule, 1, 2, K_COUNT, PLAIN)                                             \
    X(PLAIN_MOMENTUM, plain_momentum_rule, 2, 3, K_COUNT, PLAIN)                                   \
    X(PLAIN_ADAM, plain_adam_rule, 3, 4, K_COUNT, PLAIN)                                           \
    DINN_ACTIVATIONS(DINN_ACTIVATION_MAPS, X)                                                      \
    DINN_ACTIVATIONS(DINN_RELAXATION_MAPS, X)

enum { RIGOROUS, PLAIN };

// The constants of an update rule.
enum {
    K_RATE,    // the rate; for Adam, over 1 - beta1^k
    K_UNBIAS2, // 1 / (1 - beta2^k)
    K_DECAY,   // 1 - rate * l2
    K_L1,
    K_CLIP,
    K_BETA1,
    K_GAIN1,
    K_BETA2,
    K_GAIN2,
    K_EPS,
    K_FROZEN, // positive once the run has blown up
    K_COUNT
};

// The constants of a layer: the errors allowed to its activation, the width of a pre-activation
// that may overflow, and its leak.
enum {
    LAYER_RELATIVE_ERROR,
    LAYER_ABSOLUTE_ERROR,
    LAYER_OVERFLOW_WIDTH,
    LAYER_LEAK,
    LAYER_CONSTANTS
};

enum { MAP_MOST_OUTPUTS = 3, MAP_MOST_INPUTS = 4, MAP_MOST_CONSTANTS = K_COUNT };

// The fast product cuts its sums into blocks of at most this many terms, which are added outward.
enum { FAST_LONGEST_BLOCK = 512 };

#define DINN_MAP_ID(ID, function, outputs, inputs, constants, arithmetic) MAP_##ID,
typedef enum { DINN_MAPS(DINN_MAP_ID) MAP_COUNT } map_id;

#endif
