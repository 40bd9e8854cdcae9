// The seam's shortcuts give the bits of the plain calls: a product fused with an activation, and a
// recorded routine.
#include "model/activation.h"
#include "support.h"

static tensor random_matrices(tensor_pool *pool, dinn_precision precision, tensor_form form,
                              size_t batches, size_t rows, size_t columns, uint64_t seed) {
    size_t count = batches * rows * columns;
    span *values = NEW(span, count);
    for (size_t i = 0; i < count; i++)
        values[i] = span_loosen(span_point(sin((double)(seed + i * i % 1009)) / 8), 0.01, 0);
    tensor t = pool_matrix(pool, precision, form, batches * rows, columns);
    REQUIRE_OK(pool_write(pool, t, values));
    t.shape[BATCH] = batches;
    t.shape[ROW] = rows;
    t.stride[BATCH] = rows * columns;
    return t;
}

static span *read_all(tensor_pool *pool, tensor t) {
    span *values = NEW(span, tensor_count(t));
    REQUIRE_OK(pool_read(pool, values, t));
    return values;
}

// Forward into a tensor of its own, or backward in place.
static span *layer_result(dinn_backend *backend, const size_t *sizes, size_t trial, bool fused) {
    tensor_pool pool = {.backend = backend};
    dinn_precision precision = trial % 2;
    int arithmetic = trial / 2 % 3 == 0 ? PLAIN : RIGOROUS;
    tensor_form form = arithmetic == PLAIN ? FORM_REAL : FORM_ENDS;
    tensor like[3];
    for (size_t i = 0; i < COUNT_OF(like); i++)
        like[i] = random_matrices(&pool, precision, form, sizes[0], sizes[1], sizes[3], i);
    product_call product = {
        like[0], random_matrices(&pool, precision, form, sizes[0], sizes[1], sizes[2], 3),
        random_matrices(&pool, precision, form, sizes[0], sizes[2], sizes[3], 4), like[1],
        trial / 2 % 3 == 1 ? DINN_PRODUCT_EXACT : DINN_PRODUCT_FAST};
    activation_info f = activations[trial % ACTIVATION_COUNT];
    tensor leak = pool_intervals(&pool, precision, 1, 1, &(span){0.25, 0.25});
    map_call then =
        trial / 6 % 2
            ? (map_call){f.forward[arithmetic], {like[2]}, {like[0]}, leak}
            : (map_call){f.backward[arithmetic], {like[0]}, {like[0], like[1], like[2]}, leak};
    run_product_then(backend, &product, fused ? &then : nullptr);
    if (!fused)
        backend->ops->map(backend, &then);
    span *result = read_all(&pool, then.out[0]);
    pool_free(&pool);
    return result;
}

static void a_fused_activation_gives_the_same_bits(void **state) {
    static const size_t shapes[][4] = {
        {2, 5, 3, 37}, {1, 33, 90, 1}, {2, 41, 30, 37}, {1, 25, 4300, 27}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const size_t *sizes = shapes[s];
        for (size_t trial = 0; trial < (sizes[2] > 1000 ? 12 : 60); trial++) {
            FOR_EACH_BACKEND (backend) {
                if (backend != reference)
                    assert_memory_equal(layer_result(backend, sizes, trial, true),
                                        layer_result(backend, sizes, trial, false),
                                        sizes[0] * sizes[1] * sizes[3] * sizeof(span));
            }
            arena_free(&test_memory);
        }
    }
}

// Squares of one matrix, which a random program reads and overwrites in every order.
enum { SQUARES = 7, CALLS = 40, REPLAYS = 4 };

typedef struct {
    dinn_backend *backend;
    size_t side;
    tensor all, index, leak;
    size_t choices[CALLS][4]; // the operation, and three different squares
} program;

static tensor square(const program *p, size_t which) {
    return tensor_slice(p->all, ROW, which * p->side, p->side);
}

// tanh keeps the numbers small, and keeps them telling what came before.
static void run_program(const void *context) {
    const program *p = context;
    dinn_backend *backend = p->backend;
    bool plain = p->all.form == FORM_REAL;
    map_id add = plain ? MAP_PLAIN_ADD : MAP_ADD;
    for (size_t i = 0; i < CALLS; i++) {
        const size_t *choice = p->choices[i];
        tensor out = square(p, choice[1]), a = square(p, choice[2]), b = square(p, choice[3]);
        map_call squash = {plain ? MAP_PLAIN_TANH_FORWARD : MAP_TANH_FORWARD, {b}, {out}, p->leak};
        if (choice[0] == 0)
            RUN_MAP(backend, add, {out}, {a, b});
        else if (choice[0] == 1)
            RUN_PRODUCT(backend, out, a, tensor_transposed(a), b);
        else if (choice[0] == 2)
            run_product_then(backend, &(product_call){out, a, a}, &squash);
        else if (choice[0] == 3)
            backend->ops->reduce(backend, tensor_first_rows(out, 1), a, ROW, add);
        else if (choice[0] == 4)
            backend->ops->gather(backend, out, a, p->index);
        else if (choice[0] == 5)
            backend->ops->scatter(backend, out, a, p->index);
        else
            backend->ops->convert(backend, tensor_transposed(out), a);
        if (choice[0] < 3)
            RUN_MAP(backend, squash.id, {out}, {out}, p->leak);
    }
}

static span *program_result(program *p, tensor_form form, bool recorded) {
    tensor_pool pool = {.backend = p->backend};
    span *rows = NEW(span, p->side);
    for (size_t i = 0; i < p->side; i++)
        rows[i] = span_point((double)(i * i % p->side));
    p->all = random_matrices(&pool, DINN_FLOAT32, form, 1, SQUARES * p->side, p->side, 0);
    p->index = tensor_plane(pool_intervals(&pool, DINN_FLOAT64, 1, p->side, rows), 0);
    p->leak = pool_intervals(&pool, DINN_FLOAT32, 1, 1, &(span){0, 0});
    routine calls = {run_program, p};
    pool_routine kept = recorded ? pool_record(&pool, calls) : (pool_routine){calls};
    REQUIRE_OK(pool.status);
    assert_true(!recorded || !p->backend->ops->record || kept.recorded);
    span *start = read_all(&pool, p->all), *results = NEW(span, REPLAYS * tensor_count(p->all));
    for (size_t i = 0; i < REPLAYS; i++) {
        pool_write(&pool, p->all, start);
        pool_replay(&pool, &kept);
        REQUIRE_OK(pool_read(&pool, results + i * tensor_count(p->all), p->all));
    }
    pool_free(&pool);
    return results;
}

static void a_replay_gives_the_same_bits(void **state) {
    for (size_t trial = 0; trial < 12; trial++) {
        FOR_EACH_BACKEND (backend) {
            program p = {backend, trial % 4 == 0 ? 5 : large_side(27, 27, 160)};
            for (size_t i = 0; i < CALLS; i++) {
                size_t first = draw_below(SQUARES), step = 1 + draw_below(SQUARES - 1);
                p.choices[i][0] = draw_below(7);
                for (size_t j = 0; j < 3; j++)
                    p.choices[i][j + 1] = (first + j * step) % SQUARES;
            }
            tensor_form form = trial % 3 ? FORM_ENDS : FORM_REAL;
            span *replayed = program_result(&p, form, true);
            assert_memory_equal(replayed, program_result(&p, form, false),
                                REPLAYS * tensor_count(p.all) * sizeof(span));
        }
        arena_free(&test_memory);
    }
}

int main(void) {
    RUN_TESTS(TEST(a_fused_activation_gives_the_same_bits), TEST(a_replay_gives_the_same_bits));
}
