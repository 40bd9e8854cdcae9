// A recipe, checked and with its defaults filled in. docs/recipes.md describes the keys.
#ifndef DINN_RECIPE_RECIPE_H
#define DINN_RECIPE_RECIPE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/dates.h"
#include "model/activation.h"

// `place` begins a message about the name.
typedef struct {
    const char *text, *place;
} recipe_name;

typedef struct {
    size_t count;
    recipe_name *items;
} name_list;

bool name_list_has(name_list list, const char *name);

// For a reading x, relative * |x| + offset.
typedef struct {
    double relative, offset;
} deviation;

enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4 };

// A comparison of a row's cell with a number or, unless `label` is NULL, with that.
typedef struct {
    recipe_name column; // with no text, there is no condition
    unsigned outcomes;  // those in which it holds
    dinn_interval number;
    const char *label;
} condition;

// A reading x stands for x - below to x + above, and on each side also the row's radius and drift.
typedef struct {
    name_list columns; // empty for every feature
    deviation below, above, daily_drift;
    recipe_name radius;  // a column, if it has a text
    recipe_name ends[2]; // the same; a rule that has them has nothing else
    bool drifts;
    long since;
    condition where;
    unsigned months; // bit m for month m
    long first_day, last_day;
    bool dated; // limited by any of the three above
} uncertainty_rule;

typedef struct {
    name_list columns;
    dinn_interval range;
} physical_limit;

typedef enum { SPLIT_RANDOM, SPLIT_ROW, SPLIT_WEEK, SPLIT_NONE } split_kind;

// Units (rows or weeks) offset, offset + every, ... are held out.
typedef struct {
    split_kind by;
    size_t every, offset;
} split_settings;

#define NO_HEADER SIZE_MAX

// What an interval target is: a measurement with its error, or a range that was observed.
typedef enum { TARGETS_AUTOMATIC, TARGETS_ERRORS, TARGETS_RANGES } target_kind;

typedef struct {
    const char *file;
    char separator, decimal; // 0 to tell from the file
    size_t header_line;      // the same; or NO_HEADER
    name_list features, targets, missing, ignore, categorical;
    recipe_name date, group;
    target_kind target_kind;
    date_order date_order;
    bool interval_columns;
    size_t rule_count;
    uncertainty_rule *rules; // the last that applies wins
    size_t limit_count;
    physical_limit *limits;
    split_settings split;
} data_settings;

// Left for training to choose. A real number that is left so is NaN.
#define AUTOMATIC_COUNT SIZE_MAX

typedef struct {
    recipe_name from;    // a model file to start from
    size_t hidden_count; // may be AUTOMATIC_COUNT
    size_t *hidden;
    activation_id activation;
    double leak, init_scale; // the second may be left open
} model_settings;

typedef enum { STAGE_POINT, STAGE_ENCLOSE, STAGE_BOUNDS, STAGE_SETTLE, STAGE_CALIBRATE } stage_kind;
typedef enum { OPTIMIZER_SGD, OPTIMIZER_MOMENTUM, OPTIMIZER_ADAM, OPTIMIZER_I_ADAM } optimizer_kind;
typedef enum { RATE_CONSTANT, RATE_STEP, RATE_EXPONENTIAL, RATE_COSINE } schedule_kind;

typedef struct {
    stage_kind kind;
    optimizer_kind optimizer;
    size_t epochs, batch;
    double rate;
    schedule_kind schedule;
    double factor;
    size_t every;
    double momentum, beta1, beta2, eps;
    double clip; // infinite for none
    double l1, l2, weight_radius;
    size_t patience;  // 0 for none
    double max_width; // infinite for none
    // Of `bounds`, which may also leave its epochs, batch, rate and l2 open:
    double width_weight;
    bool fits_ranges;
    // Of `settle`:
    size_t directions; // 0 to choose
    double lambda;
    // Of `calibrate`:
    double coverage, share;
} stage_settings;

enum { MOST_DIRECTIONS = 16, MOST_HIDDEN_LAYERS = 1000, MOST_COLUMNS = 20000 };

static inline bool takes_steps(stage_kind kind) { return kind <= STAGE_BOUNDS; }

struct dinn_recipe {
    arena memory;
    const char *text; // YAML, with the settings applied
    uint64_t seed;
    dinn_precision precision;
    dinn_product product;
    size_t validate_every; // 0 for never
    data_settings data;
    model_settings model;
    size_t stage_count;
    stage_settings *stages;
};

extern const char *const stage_names[], *const optimizer_names[];

stage_settings stage_defaults(stage_kind kind, optimizer_kind optimizer);

// Files that the recipe names are relative to the directory of `path`, which may be NULL.
dinn_status recipe_read(dinn_recipe **recipe, const char *path, const char *const *settings,
                        size_t count);
// Reads the text that a model stores.
dinn_status recipe_parse(dinn_recipe **recipe, const char *name, const char *text,
                         const char *const *settings, size_t count);

#endif
