#include "train/entropy.h"

#include "interval/span.h"

dinn_status entropy_open(entropy *e, tensor_pool *pool, const network *net, size_t rows) {
    size_t classes = net->model->output.count;
    dinn_precision precision = net->parameters.precision;
    span *others;
    TAKE(&pool->host, others, classes * classes);
    for (size_t i = 0; i < classes * classes; i++)
        others[i] = span_point(i % (classes + 1) != 0);
    *e = (entropy){pool_intervals(pool, precision, classes, classes, others),
                   pool_matrix(pool, precision, FORM_ENDS, classes * rows, classes),
                   pool_matrix(pool, precision, FORM_ENDS, rows, classes),
                   pool_matrix(pool, precision, FORM_ENDS, rows, classes)};
    return pool->status;
}

// Class c has the probability 1 / S, where S is 1 plus the sum of exp(z_j - z_c) over the other
// classes. That is monotone in each logit, so its bounds are sharp.
void entropy_terms(const entropy *e, dinn_backend *backend, tensor terms, tensor delta,
                   tensor logits, tensor labels, tensor weight) {
    size_t rows = logits.shape[ROW], classes = logits.shape[COLUMN];
    tensor pairs =
        tensor_batched(tensor_first_rows(e->pairs, classes * rows), classes); // j x rows x c
    tensor sums = tensor_first_rows(e->sums, rows), shares = tensor_first_rows(e->shares, rows);
    RUN_MAP(backend, logits.form == FORM_REAL ? MAP_FROM_REAL : MAP_COPY, {shares}, {logits});
    tensor of_c = tensor_broadcast(shares, pairs), of_j = of_c;
    of_j.stride[BATCH] = 1;
    of_j.stride[COLUMN] = 0;
    RUN_MAP(backend, MAP_SUB, {pairs}, {of_j, of_c});
    RUN_MAP(backend, MAP_MUL, {pairs},
            {pairs, tensor_broadcast(tensor_batched(e->others, classes), pairs)});
    RUN_MAP(backend, MAP_EXP, {pairs}, {pairs});
    backend->ops->reduce(backend, sums, pairs, BATCH, MAP_ADD);

    tensor one = tensor_broadcast(tensor_matrix(e->others, 1, 1, 1), sums);
    weight = tensor_broadcast(tensor_matrix(weight, 0, 1, 1), sums);
    RUN_MAP(backend, MAP_DIV, {shares}, {one, sums});
    RUN_MAP(backend, MAP_SUB, {shares}, {shares, labels});
    RUN_MAP(backend, MAP_MUL, {delta}, {shares, weight});
    RUN_MAP(backend, MAP_LOG, {sums}, {sums});
    RUN_MAP(backend, MAP_MUL, {sums}, {sums, labels});
    RUN_MAP(backend, MAP_MUL, {terms}, {sums, weight});
}
