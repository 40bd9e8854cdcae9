// Times one call of the C library for bench/run, and prints its seconds.
// Usage: calls JOB ARGUMENT..., where the jobs are those at the end of this file.
#include <dinn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

constexpr double LEAST_SECONDS = 0.1;

static void check(dinn_status status) {
    if (status != DINN_OK) {
        fprintf(stderr, "%s\n", dinn_last_error());
        exit(1);
    }
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

typedef struct {
    double start;
    size_t calls;
    bool warm;
} stopwatch;

// The first call only warms up, unless it takes a second. Prints the mean once there are enough.
static bool goes_on(stopwatch *w) {
    double elapsed = now() - w->start;
    if (w->calls == 1 && !w->warm && elapsed < 1) {
        *w = (stopwatch){now(), 0, true};
    } else if (w->calls && elapsed >= LEAST_SECONDS) {
        printf("%g\n", elapsed / (double)w->calls);
        return false;
    }
    w->calls++;
    return true;
}

#define REPEAT for (stopwatch w = {now()}; goes_on(&w);)

static dinn_backend *processor(bool ieee_only) {
    dinn_backend *backend;
    check(dinn_backend_open(&backend, &(dinn_backend_options){"cpu", .ieee_only = ieee_only}));
    return backend;
}

static dinn_recipe *recipe_of(const char *const *settings) {
    dinn_recipe *recipe;
    size_t count = 0;
    while (settings[count])
        count++;
    check(dinn_recipe_read(&recipe, nullptr, settings, count));
    return recipe;
}

static dinn_model *model_in(const char *path) {
    dinn_model *model;
    check(dinn_model_load(&model, path));
    return model;
}

static dinn_interval *intervals(size_t count) {
    dinn_interval *values = calloc(count, sizeof *values);
    check(values ? DINN_OK : DINN_FAILED);
    return values;
}

static dinn_interval *intervals_in(const char *path, size_t count) {
    dinn_interval *values = intervals(count);
    FILE *file = fopen(path, "rb");
    check(file && fread(values, sizeof *values, count, file) == count ? DINN_OK : DINN_FAILED);
    fclose(file);
    return values;
}

static size_t number(const char *text) { return strtoul(text, nullptr, 10); }

// TABLE SETTING...
static void time_read(const char *const *given) {
    dinn_recipe *recipe = recipe_of(given + 1);
    REPEAT {
        dinn_data *data;
        check(dinn_data_read(&data, recipe, given[0]));
        dinn_data_free(data);
    }
}

// The same.
static void time_train(const char *const *given) {
    dinn_recipe *recipe = recipe_of(given + 1);
    dinn_backend *backend = processor(false);
    dinn_data *data;
    check(dinn_data_read(&data, recipe, given[0]));
    REPEAT {
        dinn_model *model;
        check(dinn_train(&model, backend, recipe, data, nullptr));
        dinn_model_free(model);
    }
}

// MODEL
static void time_load(const char *const *given) {
    REPEAT { dinn_model_free(model_in(given[0])); }
}

// MODEL OUT
static void time_save(const char *const *given) {
    dinn_model *model = model_in(given[0]);
    REPEAT { check(dinn_model_save(model, given[1])); }
}

// MODEL FEATURES ROWS mid|band|box|affine|tight BUDGET
static void time_predict(const char *const *given) {
    dinn_model *model = model_in(given[0]);
    size_t rows = number(given[2]);
    const char *part = given[3];
    dinn_predict_options options = {dinn_model_precision(model), .budget = number(given[4])};
    options.method = strcmp(part, "box") == 0     ? DINN_METHOD_BOX
                     : strcmp(part, "tight") == 0 ? DINN_METHOD_TIGHT
                                                  : DINN_METHOD_AFFINE;
    dinn_interval *x = intervals_in(given[1], rows * dinn_model_features(model)),
                  *out = intervals(rows * dinn_model_targets(model));
    dinn_predictor *p;
    check(dinn_predictor_open(&p, processor(true), model, &options));
    REPEAT {
        check(strcmp(part, "mid") == 0    ? dinn_predictor_mid(&out->lower, p, x, rows)
              : strcmp(part, "band") == 0 ? dinn_predictor_band(out, p, x, rows)
                                          : dinn_predictor_bounds(out, p, x, rows));
    }
    free(x);
    free(out);
}

// A B M K N fast|exact float32|float64
static void time_matmul(const char *const *given) {
    size_t m = number(given[2]), k = number(given[3]), n = number(given[4]);
    dinn_product product = strcmp(given[5], "fast") == 0 ? DINN_PRODUCT_FAST : DINN_PRODUCT_EXACT;
    dinn_precision precision = strcmp(given[6], "float32") == 0 ? DINN_FLOAT32 : DINN_FLOAT64;
    dinn_interval *a = intervals_in(given[0], m * k), *b = intervals_in(given[1], k * n),
                  *out = intervals(m * n);
    dinn_backend *backend = processor(true);
    REPEAT { check(dinn_matmul(out, backend, product, precision, m, k, n, a, b)); }
    free(a);
    free(b);
    free(out);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(const char *const *given);
        int least;
    } jobs[] = {{"read", time_read, 1}, {"train", time_train, 1},     {"load", time_load, 1},
                {"save", time_save, 2}, {"predict", time_predict, 5}, {"matmul", time_matmul, 7}};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        if (count >= 2 + jobs[i].least && strcmp(arguments[1], jobs[i].name) == 0) {
            jobs[i].run((const char *const *)arguments + 2);
            return 0;
        }
    }
    fputs("no such job, or too few arguments\n", stderr);
    return 2;
}
