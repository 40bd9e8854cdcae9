// Trains on readings that are good to 1%, and bounds the model's output over a new one.
//     cc train_and_bound.c $(pkg-config --cflags --libs dinn)
#include <dinn.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 200 };

static void check(dinn_status status) {
    if (status != DINN_OK) {
        fprintf(stderr, "%s\n", dinn_last_error());
        exit((int)status);
    }
}

int main(void) {
    double volts[ROWS], amps[ROWS], watts[ROWS];
    for (int i = 0; i < ROWS; i++) {
        volts[i] = 10 + 0.02 * i;
        amps[i] = 1 + 0.1 * (i % 11);
        watts[i] = volts[i] * amps[i];
    }
    dinn_column columns[] = {{.name = "volts", .numbers = volts},
                             {.name = "amps", .numbers = amps},
                             {.name = "watts", .numbers = watts}};
    dinn_table table = {.rows = ROWS, .count = 3, .columns = columns};
    const char *settings[] = {"data.targets=watts", "data.uncertainty=[{tolerance: 1%}]",
                              "stages.0.epochs=100"};

    dinn_backend *backend;
    dinn_recipe *recipe;
    dinn_data *data;
    dinn_model *model;
    dinn_predictor *predictor;
    dinn_backend_options options = {.ieee_only = true};
    check(dinn_backend_open(&backend, &options));
    check(dinn_recipe_read(&recipe, NULL, settings, 3));
    check(dinn_data_copy(&data, recipe, &table));
    check(dinn_train(&model, backend, recipe, data, NULL));

    dinn_interval reading[] = {{11.875, 12.125}, {1.484375, 1.515625}}, bound;
    check(dinn_predictor_open(&predictor, backend, model, NULL));
    check(dinn_predictor_bounds(&bound, predictor, reading, 1));
    printf("the model gives %.17g to %.17g watts\n", bound.lower, bound.upper);

    dinn_predictor_close(predictor);
    dinn_model_free(model);
    dinn_data_free(data);
    dinn_recipe_free(recipe);
    dinn_backend_close(backend);
    return 0;
}
