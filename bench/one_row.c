// Usage: one_row MODEL. Prints as JSON the median microseconds of each call of a predictor on one
// row.
#include <dinn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 101, CALLS = 200, MOST_COLUMNS = 1000 };

static void check(dinn_status status) {
    if (status != DINN_OK) {
        fprintf(stderr, "%s\n", dinn_last_error());
        exit(1);
    }
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Every call has another row.
static double time_calls(dinn_backend *backend, const dinn_model *model, dinn_method method) {
    static dinn_interval row[MOST_COLUMNS], bounds[MOST_COLUMNS];
    double times[ROUNDS], mid[MOST_COLUMNS];
    dinn_predictor *predictor;
    check(dinn_predictor_open(
        &predictor, backend, model,
        &(dinn_predict_options){dinn_model_precision(model), .method = method}));
    for (size_t round = 0; round < ROUNDS; round++) {
        double start = microseconds();
        for (size_t call = 0; call < CALLS; call++) {
            for (size_t i = 0; i < dinn_model_features(model); i++) {
                double x = (double)((round + call * (i + 7)) % 41) / 20 - 1;
                row[i] = (dinn_interval){x - 0.01, x + 0.01};
            }
            check(method == DINN_METHOD_AUTO ? dinn_predictor_mid(mid, predictor, row, 1)
                                             : dinn_predictor_bounds(bounds, predictor, row, 1));
        }
        times[round] = (microseconds() - start) / CALLS;
    }
    dinn_predictor_close(predictor);
    qsort(times, ROUNDS, sizeof *times, ascending);
    return times[ROUNDS / 2];
}

int main(int count, char **arguments) {
    dinn_backend *backend;
    dinn_model *model;
    check(dinn_model_load(&model, count == 2 ? arguments[1] : ""));
    if (dinn_model_features(model) > MOST_COLUMNS || dinn_model_targets(model) > MOST_COLUMNS)
        return 2;
    check(dinn_backend_open(&backend, &(dinn_backend_options){"cpu", .ieee_only = true}));
    printf("{\"mid\": %g, \"box\": %g, \"affine\": %g}\n",
           time_calls(backend, model, DINN_METHOD_AUTO),
           time_calls(backend, model, DINN_METHOD_BOX),
           time_calls(backend, model, DINN_METHOD_AFFINE));
    dinn_backend_close(backend);
    dinn_model_free(model);
    return 0;
}
