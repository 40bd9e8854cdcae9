// The program's command line, and its commands. It uses the library through dinn.h alone.
#ifndef DINN_CLI_CLI_H
#define DINN_CLI_CLI_H

#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#include "dinn.h"
#include "mpi/module.h"

typedef enum {
    OPTION_DATA,
    OPTION_FEATURE,
    OPTION_TARGET,
    OPTION_TOLERANCE,
    OPTION_IGNORE,
    OPTION_CATEGORICAL,
    OPTION_GROUP,
    OPTION_SET,
    OPTION_OUT,
    OPTION_METRICS,
    OPTION_IN_MEMORY,
    OPTION_NO_MPI,
    OPTION_DRY_RUN,
    OPTION_RESUME,
    OPTION_CHECKPOINT,
    OPTION_CHECKPOINT_SECONDS,
    OPTION_CHECKPOINT_STEPS,
    OPTION_VALIDATE_EVERY,
    OPTION_FOLDS,
    OPTION_BY,
    OPTION_TRIALS,
    OPTION_PART,
    OPTION_ROWS,
    OPTION_FIGURES,
    OPTION_METHOD,
    OPTION_GAP,
    OPTION_BUDGET,
    OPTION_ATTAINED,
    OPTION_EXPLAIN,
    OPTION_LIMIT,
    OPTION_REAL_ARITHMETIC,
    OPTION_TIMEOUT,
    OPTION_NAME,
    OPTION_LAYERS,
    OPTION_BATCH,
    OPTION_SECONDS,
    OPTION_QUICK,
    OPTION_JSON,
    OPTION_BACKEND,
    OPTION_VARIANT,
    OPTION_DEVICE,
    OPTION_THREADS,
    OPTION_PRECISION,
    OPTION_PRODUCT,
    OPTION_SEED,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_COUNT
} option_id;

typedef struct {
    const char *name, *value, *help; // `value` is NULL for a flag
    bool repeats;
} option_info;

extern const option_info option_table[OPTION_COUNT];

// A parsed command line, and what the command has opened; main frees those.
typedef struct {
    const char *const *operands;       // ending in NULL
    const char *options[OPTION_COUNT]; // the last value given, "" for a flag, or NULL
    json_t *lists[OPTION_COUNT];       // every value of an option that may be repeated, or NULL
    const char **texts[OPTION_COUNT];  // the same, after option_texts
    size_t counts[OPTION_COUNT];       // and how many
    char problem[1024];                // a failure of the program's own, if not the library's
    dinn_backend *backend, *scoring;   // the second only in a cross-validation
    char note[1024];                   // the backend's, when it was last shown
    char checkpoint[PATH_MAX + 16];    // its default name
    FILE *metrics;
    const mpi_module *mpi; // NULL in a process that is alone, as the next two are zero
    dinn_team team;
    node_place node;
    dinn_recipe *recipe;
    dinn_data *data;
    dinn_model *model;
    dinn_totals *totals;
} invocation;

typedef struct {
    const char *name, *usage, *summary;
    int least_operands, most_operands;
    unsigned long long options; // a bit for each option_id
    dinn_status (*run)(invocation *call);
} command;

static inline bool accepts(const command *c, int id) {
    return id == OPTION_HELP || (c->options >> id & 1);
}

dinn_status parse_arguments(invocation *call, const command *c, int count, char **arguments);
// Lists of commands end in one with no name.
void print_overview(FILE *to, const command *all);
void print_command_help(const command *c);
void print_manual_page(const command *all);

__attribute__((format(printf, 2, 3))) dinn_status misuse(invocation *call, const char *format, ...);
// These leave the value as it is if the option was not given.
dinn_status whole_option(size_t *value, invocation *call, option_id id, size_t least, size_t most);
dinn_status arithmetic_options(dinn_precision *precision, dinn_product *product, invocation *call);

// Fills in call->texts[id].
dinn_status option_texts(invocation *call, option_id id);
// Adds what other options stand for to the values of --set, and fills in their texts.
dinn_status collect_settings(invocation *call, bool for_training);

dinn_status backend_options(dinn_backend_options *options, invocation *call);
// Opens call->backend and says which it is.
dinn_status open_backend(invocation *call, bool ieee_only);
// Says so if the backend has given way to something slower since the last call.
void say_backend_note(invocation *call);
// Under a launcher, fills in call->team. All ranks but the first become quiet.
dinn_status join_ranks(invocation *call);
void tell_failure(const invocation *call, dinn_status status, const char *message);
// After a failure of its own, a rank ends all the others.
void leave_ranks(const invocation *call, dinn_status status);
dinn_status checkpoint_options(dinn_train_options *options, invocation *call);
// From here on SIGTERM and SIGUSR1 wait for training to notice them. No thread may have started.
void hold_signals(dinn_train_options *options);
// Opens call->metrics if it is asked for, and is none of those files. NULL ones are passed over.
dinn_status open_metrics(invocation *call, const char *const *other_files, size_t count);
void write_metrics(invocation *call, const dinn_progress *p);
// Whether writing one file would replace the other, or would once that is written.
bool is_same_place(const char *a, const char *b);
// Fails if --out cannot be written, or is one of these files. NULL ones are passed over.
dinn_status check_output(invocation *call, const char *input, const char *other_input);
// Writes to standard error, unless --quiet.
__attribute__((format(printf, 2, 3))) void say(const invocation *call, const char *format, ...);
// Prints and frees the value.
void print_json(json_t *value);

// Reads call->recipe, and checks that there is data and that any --out can be written.
dinn_status read_recipe(invocation *call, bool needs_out);

// Reads call->data by the recipe, and says what it found.
dinn_status read_data(invocation *call);
dinn_status method_options(dinn_predict_options *options, invocation *call);

void say_guarantee(const invocation *call, const char *method, const char *basis);
// Scores the rows or else writes them, leaves call->totals, and says what those rest on.
dinn_status make_prediction(const char **basis, invocation *call, bool targets);

// `reading_seconds` have gone into reading the data and opening the backend.
dinn_status dry_run(invocation *call, const dinn_train_options *options, double reading_seconds);

dinn_status run_train(invocation *call);
dinn_status run_prepare(invocation *call);
dinn_status run_predict(invocation *call);
dinn_status run_evaluate(invocation *call);
dinn_status run_cv(invocation *call);
dinn_status run_search(invocation *call);
dinn_status run_report(invocation *call);
dinn_status run_convert(invocation *call);
dinn_status run_export(invocation *call);
dinn_status run_verify(invocation *call);
dinn_status run_info(invocation *call);
dinn_status run_devices(invocation *call);
dinn_status run_bench(invocation *call);
dinn_status run_validate(invocation *call);

// A bound times 1 minus or plus this can be printed to nearest in five digits.
#define PRINTING_MARGIN 6e-5

// The state of the progress display.
typedef struct {
    invocation *call;
    double shown_seconds;
} progress_display;

dinn_progress_callback show_progress;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        dinn_status tried = (call);                                                                \
        if (tried != DINN_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

#endif
