// The options, and parsing them.
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

enum { FIRST_OPTION_CODE = 256 };

const option_info option_table[OPTION_COUNT] = {
    [OPTION_DATA] = {"data", "FILE",
                     "a text table, HDF5 data set or images, in place of data.file"},
    [OPTION_FEATURE] = {"feature", "COLUMN", "the column of an input; repeat it for each, in order",
                        true},
    [OPTION_TARGET] = {"target", "COLUMN", "the column to predict; repeat it for several", true},
    [OPTION_TOLERANCE] = {"tolerance", "[COL=]SIZE",
                          "a half-width, such as 1% or 0.5, for every feature or for one column",
                          true},
    [OPTION_IGNORE] = {"ignore", "COLUMN", "a column that is no feature", true},
    [OPTION_CATEGORICAL] = {"categorical", "COLUMN", "a feature or target whose values are labels",
                            true},
    [OPTION_GROUP] = {"group", "COLUMN",
                      "labels of rows that belong together, such as a batch or a site"},
    [OPTION_SET] = {"set", "KEY=VALUE", "change the recipe, such as stages.1.optimizer=sgd", true},
    [OPTION_OUT] = {"out", "FILE", "the file to write"},
    [OPTION_METRICS] = {"metrics", "FILE", "add a line of JSON to it for each epoch"},
    [OPTION_IN_MEMORY] = {"in-memory", nullptr,
                          "keep all rows in memory and on the device, however many"},
    [OPTION_NO_MPI] = {"no-mpi", nullptr, "under mpirun or srun, be a run of its own"},
    [OPTION_DRY_RUN] = {"dry-run", nullptr, "estimate the memory and time, and write nothing"},
    [OPTION_RESUME] = {"resume", nullptr, "go on from the checkpoint, if there is one"},
    [OPTION_CHECKPOINT] = {"checkpoint", "FILE",
                           "where the run is saved (default: MODEL.checkpoint)"},
    [OPTION_CHECKPOINT_SECONDS] = {"checkpoint-seconds", "S",
                                   "save it this often (default 300; 0: never)"},
    [OPTION_CHECKPOINT_STEPS] = {"checkpoint-steps", "N", "save it every N steps too"},
    [OPTION_VALIDATE_EVERY] = {"validate-every", "N", "check every Nth step against the reference"},
    [OPTION_FOLDS] = {"folds", "K", "default 5"},
    [OPTION_BY] = {"by", "NAME", "random, group or week; or time or order, to test on later rows"},
    [OPTION_TRIALS] = {"trials", "N", "default 20"},
    [OPTION_PART] = {"part", "I/N", "run only every Nth trial, as job I of an array"},
    [OPTION_ROWS] = {"rows", "FIRST-LAST", "the data rows that a report draws"},
    [OPTION_FIGURES] = {"figures", "FOLDER", "also save each figure there, as SVG"},
    [OPTION_METHOD] = {"method", "NAME", "box, affine or tight (default: by the model)"},
    [OPTION_GAP] = {"gap", "SHARE",
                    "for tight: how much wider than attained is enough (default 0.5%)"},
    [OPTION_BUDGET] = {"budget", "N", "for tight: the most pieces for each bound"},
    [OPTION_ATTAINED] = {"attained", nullptr, "for tight: also print a range that is attained"},
    [OPTION_EXPLAIN] = {"explain", nullptr,
                        "also print each input's and the parameters' share of the width"},
    [OPTION_LIMIT] = {"limit", "TEST", "also print whether a limit such as 'flow<=10' holds", true},
    [OPTION_REAL_ARITHMETIC] = {"real-arithmetic", nullptr,
                                "bound the exact output only, not floating-point ones"},
    [OPTION_TIMEOUT] = {"timeout", "S", "answer unknown after so many seconds (default 300)"},
    [OPTION_NAME] = {"name", "NAME", "for C: the function is NAME_bounds (default: model)"},
    [OPTION_LAYERS] = {"layers", "N,N,...", "the numbers of inputs, hidden units and outputs"},
    [OPTION_BATCH] = {"batch", "N", "rows per step"},
    [OPTION_SECONDS] = {"seconds", "S", "time spent on each kind of step (default 2)"},
    [OPTION_QUICK] = {"quick", nullptr, "leave out the large shapes"},
    [OPTION_JSON] = {"json", nullptr, "print JSON"},
    [OPTION_BACKEND] = {"backend", "NAME", "auto, cuda, opencl, cpu or reference"},
    [OPTION_VARIANT] = {"variant", "NAME", "one that `dinn devices` lists"},
    [OPTION_DEVICE] = {"device", "N", "the card of cuda or opencl, from 0"},
    [OPTION_THREADS] = {"threads", "N", "default: every core"},
    [OPTION_PRECISION] = {"precision", "NAME", "float32 or float64"},
    [OPTION_PRODUCT] = {"product", "NAME", "fast (default) or exact"},
    [OPTION_SEED] = {"seed", "N", "of the random numbers, where there are any"},
    [OPTION_QUIET] = {"quiet", nullptr, "no messages but errors"},
    [OPTION_HELP] = {"help", nullptr, "show this"},
};

static dinn_status take_option(invocation *call, option_id id, const char *value) {
    call->options[id] = value ? value : "";
    if (option_table[id].repeats && !call->lists[id])
        call->lists[id] = json_array();
    if (option_table[id].repeats && json_array_append_new(call->lists[id], json_string(value)) != 0)
        return misuse(call, "the value of --%s is not UTF-8", option_table[id].name);
    return DINN_OK;
}

dinn_status parse_arguments(invocation *call, const command *c, int count, char **arguments) {
    struct option known[OPTION_COUNT + 1] = {0};
    for (int id = 0, used = 0; id < OPTION_COUNT; id++) {
        if (accepts(c, id))
            known[used++] =
                (struct option){option_table[id].name, option_table[id].value != nullptr, nullptr,
                                FIRST_OPTION_CODE + id};
    }
    for (int code; (code = getopt_long(count, arguments, ":h", known, nullptr)) != -1;) {
        if (code == ':')
            return misuse(call, "%s needs a value", arguments[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_OPTION_CODE)
            return misuse(call, "%s has no option -%c; see `dinn %s --help`", c->name, optopt,
                          c->name);
        if (code == '?')
            return misuse(call, "%s has no option %s; see `dinn %s --help`", c->name,
                          arguments[optind - 1], c->name);
        TRY(take_option(call, code == 'h' ? OPTION_HELP : code - FIRST_OPTION_CODE, optarg));
    }
    if (call->options[OPTION_HELP])
        return DINN_OK;
    if (count - optind < c->least_operands || count - optind > c->most_operands)
        return misuse(call, "usage: dinn %s %s", c->name, c->usage);
    call->operands = (const char *const *)arguments + optind;
    return DINN_OK;
}

dinn_status option_texts(invocation *call, option_id id) {
    size_t count = call->counts[id] = json_array_size(call->lists[id]);
    call->texts[id] = calloc(count + 1, sizeof(char *));
    if (!call->texts[id])
        return misuse(call, "too many values of --%s for the memory there is",
                      option_table[id].name);
    for (size_t i = 0; i < count; i++)
        call->texts[id][i] = json_string_value(json_array_get(call->lists[id], i));
    return DINN_OK;
}

dinn_status whole_option(size_t *value, invocation *call, option_id id, size_t least, size_t most) {
    const char *text = call->options[id];
    if (!text)
        return DINN_OK;
    *value = strtoull(text, nullptr, 10);
    if (*text && !text[strspn(text, "0123456789")] && least <= *value && *value <= most)
        return DINN_OK;
    return misuse(call, "--%s takes a whole number from %zu to %zu, not '%s'",
                  option_table[id].name, least, most, text);
}

static dinn_status either_option(int *index, invocation *call, option_id id, const char *first,
                                 const char *second) {
    const char *text = call->options[id];
    if (text && strcmp(text, first) != 0 && strcmp(text, second) != 0)
        return misuse(call, "--%s takes %s or %s, not '%s'", option_table[id].name, first, second,
                      text);
    if (text)
        *index = strcmp(text, second) == 0;
    return DINN_OK;
}

dinn_status arithmetic_options(dinn_precision *precision, dinn_product *product, invocation *call) {
    int wide = (int)*precision, exact = (int)*product;
    TRY(either_option(&wide, call, OPTION_PRECISION, "float32", "float64"));
    TRY(either_option(&exact, call, OPTION_PRODUCT, "fast", "exact"));
    *precision = wide;
    *product = exact;
    return DINN_OK;
}
