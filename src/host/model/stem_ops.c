#include "model/stem_ops.h"

#include <float.h>

#include "base/util.h"
#include "interval/span.h"

// With a batch's rows, a processor's cache holds so many units' patches.
enum { CACHED_UNITS = 3000 };

dinn_status device_stem_open(network *net, tensor_pool *pool) {
    const stem *s = &net->model->stem;
    bool on_host = net->backend->ops->on_host;
    device_stem *d;
    TAKE(&pool->host, d, 1);
    TRY(circuit_of(&d->c, &pool->host, s,
                   (wiring_options){on_host ? CACHED_UNITS : SIZE_MAX,
                                    on_host && net->parameters.form == FORM_REAL}));
    TAKE(&pool->host, d->host_constants, s->count * ACTIVATION_COUNT * STEM_CONSTANTS);
    for (size_t i = 0; i < s->count * ACTIVATION_COUNT; i++) {
        static const double rotations[] = {0.5, 0.5, 1, -1, 0.5, -0.5, 1, 1};
        const stem_layer *l = &s->layers[i / ACTIVATION_COUNT];
        span *k = d->host_constants + i * STEM_CONSTANTS;
        k[LAYER_LEAK] = span_point(l->leak);
        k[LAYER_OVERFLOW_WIDTH] = span_point(DBL_MAX);
        k[STEM_ONE] = span_point(1);
        k[STEM_SHARE] =
            span_div(span_point(1), span_point((double)size_max(l->kernel[0] * l->kernel[1], 1)));
        for (size_t j = 0; j < COUNT_OF(rotations); j++)
            k[STEM_TO_BALL + j] = span_point(rotations[j]);
    }
    d->constants = pool_intervals(pool, net->parameters.precision, s->count * ACTIVATION_COUNT,
                                  STEM_CONSTANTS, d->host_constants);
    d->indices = pool_matrix(pool, DINN_FLOAT64, FORM_REAL, 1, d->c.index_count);
    net->stem = d;
    return pool_write_numbers(pool, d->indices, d->c.indices);
}

unit_space space_take(tensor_pool *pool, const network *net, tensor_form form, bool keeps,
                      size_t most_width) {
    const circuit *c = &net->stem->c;
    return (unit_space){
        pool_matrix(pool, net->parameters.precision, form, keeps ? c->units : c->slots, most_width),
        keeps};
}

tensor op_constants(const network *net, const operation *op, size_t first) {
    size_t row = (size_t)(op->layer - net->model->stem.layers) * ACTIVATION_COUNT + op->activation;
    return tensor_matrix(net->stem->constants, row * STEM_CONSTANTS + first, 1,
                         STEM_CONSTANTS - first);
}

tensor op_constant(const network *net, const operation *op, size_t which, tensor like) {
    tensor k = tensor_slice(op_constants(net, op, which), COLUMN, 0, 1);
    return tensor_broadcast(like.form == FORM_REAL ? tensor_plane(k, 0) : k, like);
}

void op_clear(const network *net, tensor t) {
    t = tensor_matrix(t, 0, 1, tensor_count(t));
    RUN_MAP(net->backend, MAP_COPY, {t}, {op_constant(net, net->stem->c.ops, STEM_ZERO, t)});
}

tensor op_weights(const operation *op, tensor parameters) {
    tensor all = tensor_matrix(parameters, op->layer->weights, op->layer->rows, op->layer->columns);
    return tensor_slice(tensor_slice(all, ROW, op->row, op->rows), COLUMN, op->column, op->columns);
}

tensor op_biases(const network *net, const operation *op, tensor parameters) {
    return tensor_matrix(parameters, net->model->weight_count + op->layer->biases + op->bias,
                         op->rows, 1);
}

static tensor move_index(const network *net, const operation *op) {
    return tensor_matrix(net->stem->indices, op->index, 1,
                         (op->kind == OP_TALLY ? op->in[0] : op->out).count);
}

// Of a linear operation's positions.
typedef struct {
    tensor index, gathered; // of a convolution; the second is in the room
    tensor patches, z;      // what the weights multiply, and the product
} piece;

static piece piece_at(const network *net, const operation *op, size_t first, tensor x, tensor z,
                      tensor room) {
    size_t width = x.shape[COLUMN], count = size_min(op->piece, op->positions - first);
    if (op->index == NO_INDEX)
        return (piece){.patches = x, .z = z};
    return (piece){
        tensor_matrix(net->stem->indices, op->index + first * op->columns, 1, count * op->columns),
        tensor_matrix(room, 0, op->columns * count, width),
        tensor_matrix(room, 0, op->columns, count * width),
        tensor_slice(by_filter(op, z), COLUMN, first * width, count * width)};
}

static piece gather_piece(const network *net, const operation *op, size_t first, tensor x, tensor z,
                          tensor room) {
    piece p = piece_at(net, op, first, x, z, room);
    if (op->index != NO_INDEX)
        net->backend->ops->gather(net->backend, p.gathered, x, p.index);
    return p;
}

void op_carry(const network *net, const operation *op, tensor out, tensor x, tensor parameters,
              bool biased, tensor room) {
    if (op->kind == OP_MOVE) {
        net->backend->ops->gather(net->backend, out, x, move_index(net, op));
        return;
    }
    if (op->kind == OP_TALLY) {
        op_clear(net, out);
        net->backend->ops->scatter(net->backend, out, x, move_index(net, op));
        return;
    }
    for (size_t first = 0; first < op->positions; first += op->piece) {
        piece p = gather_piece(net, op, first, x, out, room);
        RUN_PRODUCT(net->backend, p.z, op_weights(op, parameters), p.patches,
                    biased ? tensor_broadcast(op_biases(net, op, parameters), p.z) : (tensor){0},
                    net->product);
    }
}

void op_carry_back(const network *net, const operation *op, tensor to, bool adds, tensor delta,
                   tensor parameters, tensor room) {
    dinn_backend *backend = net->backend;
    bool direct = op->index == NO_INDEX;
    if (op->kind == OP_TALLY) { // nothing else reads its input
        backend->ops->gather(backend, to, delta, move_index(net, op));
        return;
    }
    if (!adds && !direct)
        op_clear(net, to);
    if (op->kind == OP_MOVE) {
        backend->ops->scatter(backend, to, delta, move_index(net, op));
        return;
    }
    for (size_t first = 0; first < op->positions; first += op->piece) {
        piece p = piece_at(net, op, first, to, delta, room);
        RUN_PRODUCT(backend, p.patches, tensor_transposed(op_weights(op, parameters)), p.z,
                    direct && adds ? to : (tensor){0}, net->product);
        if (!direct)
            backend->ops->scatter(backend, to, p.gathered, p.index);
    }
}

void op_add_weight_gradients(const network *net, const operation *op, tensor own, tensor delta,
                             tensor x, tensor room) {
    for (size_t first = 0; first < op->positions; first += op->piece) {
        piece p = gather_piece(net, op, first, x, delta, room);
        RUN_PRODUCT(net->backend, own, p.z, tensor_transposed(p.patches), own, net->product);
    }
}

void op_compute(const network *net, const operation *op, tensor out, const tensor *in) {
    static const map_id maps[][2] = {[OP_SHARE] = {MAP_MUL, MAP_PLAIN_MUL},
                                     [OP_ADD] = {MAP_ADD, MAP_PLAIN_ADD},
                                     [OP_MAX] = {MAP_MAX, MAP_PLAIN_MAX},
                                     [OP_BLEND] = {MAP_BLEND, MAP_PLAIN_BLEND}};

    RUN_MAP(net->backend,
            (op->kind == OP_ACTIVATE ? activations[op->activation].forward
                                     : maps[op->kind])[arithmetic_of(out)],
            {out},
            {in[0], op->kind == OP_SHARE ? op_constant(net, op, STEM_SHARE, out) : in[1], in[2]},
            op_constants(net, op, LAYER_LEAK));
}

// allowance.c has the reasons. Operands that may overflow, or a gate that may be NaN, give the
// whole line.
bool op_error(tensor error, const network *net, const operation *op, const tensor *in) {
    dinn_backend *backend = net->backend;
    bool blends = op->kind == OP_BLEND;
    if (!net->stem->allows || (op->kind != OP_SHARE && op->kind != OP_ADD && !blends))
        return false;
    RUN_MAP(backend, MAP_ADD_SIZES, {error},
            {in[blends], op->inputs > 1 ? in[blends + 1] : op_constant(net, op, STEM_ZERO, error)});
    RUN_MAP(backend, MAP_SIZE_LIMIT, {error}, {error}, op_constants(net, op, STEM_LARGEST));
    if (blends)
        RUN_MAP(backend, MAP_WIDTH_LIMIT, {error}, {error, in[0]},
                op_constants(net, op, LAYER_OVERFLOW_WIDTH));
    if (op->kind == OP_SHARE)
        RUN_MAP(backend, MAP_MUL, {error}, {error, op_constant(net, op, STEM_SHARE, error)});
    RUN_MAP(backend, MAP_MULADD, {error},
            {op_constant(net, op, blends ? STEM_BLEND_ERROR : STEM_SUM_ERROR, error), error,
             op_constant(net, op, STEM_FLOOR, error)});
    return true;
}
