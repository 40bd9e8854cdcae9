// A recipe, checked and with its defaults filled in. docs/recipes.md describes the keys.
#ifndef DINN_RECIPE_RECIPE_H
#define DINN_RECIPE_RECIPE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/dates.h"
#include "model/activation.h"
#include "model/kind.h"
#include "model/stem.h"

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
    name_list columns; // empty for every feature
    dinn_interval range;
} physical_limit;

typedef enum { SPLIT_RANDOM, SPLIT_ROW, SPLIT_WEEK, SPLIT_NONE, SPLIT_LAST } split_kind;

// Units (rows or weeks) offset, offset + every, ... are held out.
typedef struct {
    split_kind by;
    size_t every, offset;
    size_t rows; // for SPLIT_LAST, of the file's data rows; 0 for one in `every`
} split_settings;

// Row r stands for the features of `length` rows up to r, and the targets of row r + horizon.
typedef struct {
    size_t length, horizon, stride; // a length of 0 is no windows
    recipe_name time;
    double step; // in time, as a model was trained; 0 to take it from the table
} window_settings;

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
    window_settings window;
} data_settings;

// Left for training to choose. A real number that is left so is NaN.
#define AUTOMATIC_COUNT SIZE_MAX

// Of a Gaussian process, in the normalised units. A variance that is NaN is fitted.
typedef struct {
    enum {
        BANDWIDTH_AUTOMATIC,
        BANDWIDTH_SHARED,
        BANDWIDTH_PER_FEATURE,
        BANDWIDTH_GIVEN
    } bandwidth;
    size_t given_count; // one for all features, or one for each
    double *given;
    const char *place; // of those
    double signal_variance, noise_variance;
    size_t inducing_points; // 0 for none; may be AUTOMATIC_COUNT
} process_settings;

typedef struct {
    model_kind kind;
    recipe_name from;    // a model file to start from
    size_t hidden_count; // may be AUTOMATIC_COUNT
    size_t *hidden;
    activation_id activation;
    double leak, init_scale; // the second may be left open
    // The shape is zeroed if it is left to the data, and the layers are not laid out.
    stem stem;
    const char *stem_place;
    bool has_layers, has_hidden, has_activation; // whether the recipe gives them
    model_dropout dropout;
    process_settings process;
} model_settings;

typedef enum {
    STAGE_POINT,
    STAGE_ENCLOSE,
    STAGE_BOUNDS,
    STAGE_SETTLE,
    STAGE_CALIBRATE,
    STAGE_FIT
} stage_kind;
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
    // The share of the steps over which the features' radii grow from 0; may be left open.
    double ramp;
    double stretch; // of the features' radii in `bounds`
    bool fits_ranges;
    // Of `settle`:
    size_t directions; // 0 to choose
    double lambda;
    // Of `calibrate`:
    double coverage, share;
} stage_settings;

enum { MOST_DIRECTIONS = 16, MOST_HIDDEN_LAYERS = 1000, MOST_COLUMNS = 20000 };

static inline bool takes_steps(stage_kind kind) { return kind <= STAGE_BOUNDS; }

typedef enum {
    FOLDS_AUTOMATIC,
    FOLDS_RANDOM,
    FOLDS_WEEK,
    FOLDS_GROUP,
    FOLDS_TIME,
    FOLDS_ORDER
} fold_kind;

typedef struct {
    fold_kind by;
    size_t folds; // 0 to choose
} fold_settings;

typedef enum { RANGE_UNIFORM, RANGE_LOG, RANGE_WHOLE, RANGE_CHOICE } range_kind;

// The values that a search may give a key.
typedef struct {
    const char *key;
    range_kind kind;
    double least, most;
    size_t choice_count;
    const char **choices; // as YAML
} search_range;

typedef enum { SCORE_AUTOMATIC, SCORE_MSE, SCORE_UPPER_MSE, SCORE_INTERVAL } search_score;

typedef struct {
    size_t trials, range_count;
    search_range *ranges;
    search_score score;
} search_settings;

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
    fold_settings cv;
    search_settings search;
};

extern const char *const stage_names[], *const optimizer_names[], *const fold_names[],
                                                                      *const score_names[];

stage_settings stage_defaults(stage_kind kind, optimizer_kind optimizer);

// Files that the recipe names are relative to the directory of `path`, which may be NULL.
dinn_status recipe_read(dinn_recipe **recipe, const char *path, const char *const *settings,
                        size_t count);
// Reads the text that a model stores.
dinn_status recipe_parse(dinn_recipe **recipe, const char *name, const char *text,
                         const char *const *settings, size_t count);
// Has the arena free it.
dinn_status recipe_free_with(arena *memory, dinn_recipe *recipe);
// Another recipe with these settings, and without its search. Its text is laid out for reading.
// It must not outlive `from`.
dinn_status recipe_derive(dinn_recipe **recipe, const dinn_recipe *from,
                          const char *const *settings, size_t count);

#endif
