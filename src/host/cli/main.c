#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

#define WITH(id) (1ULL << OPTION_##id)
#define BACKEND (WITH(BACKEND) | WITH(VARIANT) | WITH(DEVICE) | WITH(THREADS))
#define COMPUTING (BACKEND | WITH(PRECISION) | WITH(PRODUCT) | WITH(SEED))
#define READING (WITH(TOLERANCE) | WITH(SET) | WITH(QUIET))
#define RECIPE                                                                                     \
    (READING | WITH(DATA) | WITH(TARGET) | WITH(IGNORE) | WITH(CATEGORICAL) | WITH(GROUP) |        \
     WITH(OUT))
#define SAVING (WITH(RESUME) | WITH(CHECKPOINT) | WITH(CHECKPOINT_SECONDS) | WITH(CHECKPOINT_STEPS))
#define BOUNDS                                                                                     \
    (READING | COMPUTING | WITH(METHOD) | WITH(GAP) | WITH(BUDGET) | WITH(REAL_ARITHMETIC))

#define FOLDING                                                                                    \
    (RECIPE | COMPUTING | WITH(FOLDS) | WITH(BY) | WITH(METHOD) | WITH(IN_MEMORY) | WITH(JSON))

static const command commands[] = {
    {"train", "[RECIPE] [--data FILE] --out MODEL", "Train a model", 0, 1,
     RECIPE | COMPUTING | SAVING | WITH(METRICS) | WITH(IN_MEMORY) | WITH(NO_MPI) | WITH(DRY_RUN) |
         WITH(JSON) | WITH(VALIDATE_EVERY),
     run_train},
    {"predict", "MODEL DATA", "Print guaranteed bounds for each row", 2, 2,
     BOUNDS | WITH(OUT) | WITH(ATTAINED) | WITH(EXPLAIN) | WITH(LIMIT), run_predict},
    {"evaluate", "MODEL DATA", "Score a model against known targets", 2, 2, BOUNDS | WITH(JSON),
     run_evaluate},
    {"cv", "[RECIPE] [--data FILE] [--out RESULT]", "Cross-validate a recipe", 0, 1,
     FOLDING | WITH(ROWS), run_cv},
    {"search", "RECIPE [--data FILE] --out RECIPE", "Find a recipe's best settings", 0, 1,
     FOLDING | WITH(TRIALS) | WITH(PART), run_search},
    {"report", "MODEL|RESULT... [DATA] --out PAGE", "Draw and compare models on one HTML page", 1,
     INT_MAX,
     READING | BACKEND | WITH(DATA) | WITH(OUT) | WITH(METHOD) | WITH(ROWS) | WITH(FIGURES),
     run_report},
    {"verify", "MODEL PROPERTY.vnnlib [--timeout S]",
     "Prove a property of a network, or find a counterexample", 2, 2,
     BACKEND | WITH(TIMEOUT) | WITH(REAL_ARITHMETIC) | WITH(QUIET), run_verify},
    {"convert", "NETWORK.onnx --out MODEL", "Make a model of an ONNX network", 1, 1,
     WITH(FEATURE) | WITH(TARGET) | WITH(OUT) | WITH(QUIET), run_convert},
    {"export", "MODEL --out FILE.onnx|FILE.c", "Write a network as ONNX, or its bounds as C", 1, 1,
     WITH(OUT) | WITH(NAME) | WITH(QUIET), run_export},
    {"prepare", "[RECIPE] [--data FILE] --out DATA", "Save a table's intervals as an HDF5 data set",
     0, 1, RECIPE, run_prepare},
    {"info", "FILE", "Describe a model or a data set", 1, 1, WITH(JSON), run_info},
    {"devices", "", "List the backends and whether they run here", 0, 0, WITH(JSON), run_devices},
    {"validate", "[--backend NAME]", "Check backends against the reference", 0, 0,
     BACKEND | WITH(QUICK) | WITH(JSON), run_validate},
    {"bench", "[--layers 7,500,500,500,1] [--batch 256]", "Time training steps", 0, 0,
     COMPUTING | WITH(SET) | WITH(LAYERS) | WITH(BATCH) | WITH(SECONDS) | WITH(QUIET) | WITH(JSON),
     run_bench},
    {0},
};

static dinn_status dispatch(invocation *call, int count, char **arguments) {
    const char *name = arguments[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout, commands);
        return DINN_OK;
    }
    if (strcmp(name, "--man") == 0) {
        print_manual_page(commands);
        return DINN_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("dinn " DINN_VERSION);
        return DINN_OK;
    }
    for (const command *c = commands; c->name; c++) {
        if (strcmp(name, c->name) != 0)
            continue;
        TRY(parse_arguments(call, c, count, arguments));
        if (!call->options[OPTION_HELP])
            return c->run(call);
        print_command_help(c);
        return DINN_OK;
    }
    return misuse(call, "unknown command '%s'; `dinn --help` lists them", name);
}

int main(int count, char **arguments) {
    if (count < 2) {
        print_overview(stderr, commands);
        return DINN_BAD_INPUT;
    }
    // The buffers of one page of rows serve the next, without a trip through the kernel.
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    invocation call = {0};
    dinn_status status = dispatch(&call, count - 1, arguments + 1);
    if (status != DINN_OK) {
        tell_failure(&call, status, *call.problem ? call.problem : dinn_last_error());
    } else if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "dinn: standard output: %s\n", strerror(errno));
        status = DINN_FAILED;
    }
    if (call.metrics)
        fclose(call.metrics);
    leave_ranks(&call, status);
    dinn_totals_free(call.totals);
    dinn_model_free(call.model);
    dinn_data_free(call.data);
    dinn_recipe_free(call.recipe);
    dinn_backend_close(call.scoring);
    dinn_backend_close(call.backend);
    for (int id = 0; id < OPTION_COUNT; id++) {
        free(call.texts[id]);
        json_decref(call.lists[id]);
    }
    return (int)status;
}
