// Times the trainer's own steps on a random network and data.
#include <stdlib.h>

#include "base/random.h"
#include "base/util.h"
#include "train/architecture.h"
#include "train/train.h"

enum { STEPS_PER_SAMPLE = 5, LEAST_SAMPLES = 5, MOST_SAMPLES = 1 << 18, LARGEST_SIZE = 1000000 };

static dinn_status random_columns(span **values, arena *memory, size_t count, double radius,
                                  uint64_t stream) {
    span *drawn;
    TAKE(memory, drawn, count);
    for (size_t i = 0; i < count; i++)
        drawn[i] = span_loosen(span_point(random_normal(stream, i)), 0, radius);
    *values = drawn;
    return DINN_OK;
}

// The rates are so low that the weights stay as they are for however long this runs.
static dinn_status time_steps(double *milliseconds, tensor_pool *pool, const dinn_model *model,
                              stage_kind kind, const dinn_bench_options *options) {
    stage_settings stage = stage_defaults(kind, OPTIMIZER_I_ADAM);
    stage.batch = options->batch;
    stage.l2 = 0;
    stage.width_weight = kind == STAGE_BOUNDS ? 0.03 : 0;
    double rate = kind == STAGE_ENCLOSE ? 1e-14 : 1e-6, *samples;
    uint64_t stream = random_bits(options->seed, RANDOM_BENCH);
    examples data = {.rows = STEPS_PER_SAMPLE * options->batch};
    TRY(random_columns(&data.features, &pool->host, data.rows * model->input.count, 0.01, stream));
    TRY(random_columns(&data.targets, &pool->host, data.rows * model->output.count, 0, stream + 1));
    size_t count = 0;
    stepper_task task = {model, &stage, options->product, .stream = stream};
    TRY(row_set_over(&task.rows, &pool->host, data, model->input.count, model->output.count));
    TAKE(&pool->host, samples, MOST_SAMPLES);
    stepper s;
    TRY(stepper_open(&s, pool, task));
    double stop = seconds_now() + options->seconds;
    while (count < MOST_SAMPLES && (count < LEAST_SAMPLES || seconds_now() < stop)) {
        TRY(stepper_begin_epoch(&s, rate));
        double start = seconds_now();
        for (size_t step = 0; step < STEPS_PER_SAMPLE; step++)
            TRY(stepper_step(&s));
        TRY(pool->backend->ops->finish(pool->backend));
        samples[count++] = 1e3 * (seconds_now() - start) / STEPS_PER_SAMPLE;
    }
    qsort(samples, count, sizeof *samples, compare_doubles);
    *milliseconds = samples[count / 2];
    return DINN_OK;
}

static dinn_status make_model(dinn_model **model, const dinn_bench_options *options) {
    SCRATCH(memory);
    stem first = {0};
    if (options->recipe)
        TRY(choose_stem(&first, &memory, &options->recipe->model, (grid){0}, options->layers[0]));
    TRY(model_create_bare(model, options->layers[0], options->layers[options->layer_count - 1]));
    return model_add_layers(*model, &first, options->layers + 1, options->layer_count - 2,
                            ACTIVATION_RELU, 0);
}

dinn_status bench(dinn_bench_result *result, dinn_backend *backend,
                  const dinn_bench_options *options) {
    bool valid = options->layer_count >= 2 && options->batch >= 1 && options->batch <= LARGEST_SIZE;
    for (size_t i = 0; i < options->layer_count; i++)
        valid = valid && options->layers[i] >= 1 && options->layers[i] <= LARGEST_SIZE;
    if (!valid)
        return BAD_INPUT("a benchmark needs two or more layer sizes and a batch, each from 1 to %d",
                         LARGEST_SIZE);
    dinn_model *model = nullptr;
    dinn_status status = make_model(&model, options);
    if (status == DINN_OK) {
        model->precision = options->precision;
        model_initialise(model, 0.1, random_bits(options->seed, RANDOM_WEIGHTS));
    }
    double *results[] = {[STAGE_POINT] = &result->point,
                         [STAGE_ENCLOSE] = &result->enclose,
                         [STAGE_BOUNDS] = &result->bounds};
    for (stage_kind kind = STAGE_POINT; takes_steps(kind) && status == DINN_OK; kind++) {
        SCRATCH_POOL(pool, backend);
        status = time_steps(results[kind], &pool, model, kind, options);
    }
    dinn_model_free(model);
    return status;
}
