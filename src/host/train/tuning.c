#include "train/tuning.h"

#include "base/random.h"
#include "base/util.h"
#include "data/units.h"
#include "train/trial.h"

enum {
    FOLDS_FOR_WIDTH = 2,
    LEAST_ROWS = 2 * FOLDS,

    BASE_STEPS = 4000,
    LEAST_EPOCHS = 10,
    MOST_DOUBLINGS = 2,
    NARROW_LAYER = 64,
};
// The multiplications that the folds of one trial may take together; one fold always runs.
constexpr double TRIAL_WORK = 4e10;
constexpr double BASE_RATE = 5e-3;
// A longer run must lower the validation loss by this share.
constexpr double WORTHWHILE = 0.05;
// A width weight may cost this share of the validation loss, or this much more if the loss on the
// training rows, which is far less noisy, shows no such cost.
constexpr double HARMLESS = 0.03;
constexpr double NOISE = 0.12;
// Bounds this wide say little, and the least weight that mends that may cost this share.
#define TOO_WIDE (USELESS_WIDTH / 2)
constexpr double AFFORDABLE = 0.5;

// A classifier that meets whole boxes at once tends to stay constant.
constexpr double RAMP = 0.5;
// A stem's steps take too long for trials.
constexpr double UNTRIED_WIDTH_WEIGHT = 0.03;
enum { UNTRIED_DECAY = 1 };

// Weight decay over a whole run of BASE_STEPS, as l2 at BASE_RATE.
static const double decays[] = {0.01, 0.03, 0.1, 0.3, 0.6, 1.2, 3, 10};
static const double width_weights[] = {0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1};
enum { FIRST_DECAY = 3 };

static double narrowness(const dinn_model *model) {
    return fmin(1, (double)NARROW_LAYER / (double)model_widest_layer(model));
}

// Much of a wide layer's random start outlasts training, and would only widen the bounds.
double init_scale_for(const dinn_model *model) { return 0.7 * narrowness(model); }

// Equal batches, since a short last one would take as long a step.
static size_t batch_for(size_t rows) { return piece_length(rows, rows < 20000 ? 64 : 256); }

static bool has_uncertain_features(const training_run *run) {
    for (size_t c = 0; c < run->model->input.count; c++) {
        if (run->profile.parts[PART_FEATURES][c].uncertain)
            return true;
    }
    return false;
}

stage_settings settings_before_tuning(const training_run *run, size_t index) {
    stage_settings s = run->recipe->stages[index];
    if (s.kind != STAGE_BOUNDS)
        return s;
    s.fits_ranges = run->ranges;
    if (s.batch == AUTOMATIC_COUNT)
        s.batch = batch_for(run->training.count);
    if (isnan(s.rate))
        s.rate = BASE_RATE * sqrt(narrowness(run->model));
    if (isnan(s.ramp))
        s.ramp = run->model->classifies ? RAMP : 0;
    if (isnan(s.width_weight) && (run->ranges || !has_uncertain_features(run)))
        s.width_weight = run->ranges;
    if (isnan(s.width_weight) && (run->model->classifies || run->model->stem.count))
        s.width_weight = run->model->classifies ? 1 : UNTRIED_WIDTH_WEIGHT;
    return s;
}

typedef struct {
    const training_run *run;
    size_t index, fold_count;
    arena memory;
    row_set training[FOLDS], validation[FOLDS];
    stage_settings settings;
    size_t steps; // of a whole run; 0 if the recipe gives the epochs
    bool measures_width;
} tuner;

static dinn_status make_folds(tuner *t) {
    row_set all = t->run->training;
    uint64_t stream = random_bits(t->run->recipe->seed, RANDOM_FOLDS);
    for (size_t fold = 0; fold < t->fold_count; fold++) {
        TRY(units_fold(&t->validation[fold], &t->memory, all, fold, FOLDS, stream));
        TRY(row_set_without(&t->training[fold], &t->memory, all, t->validation[fold]));
    }
    return DINN_OK;
}

static size_t epochs_for(const tuner *t, const stage_settings *s, size_t rows) {
    return t->steps ? divide_up(t->steps, divide_up(rows, s->batch)) : s->epochs;
}

static dinn_status run_trial(losses *found, const tuner *t, stage_settings s, size_t folds) {
    trial_fold each[FOLDS];
    for (size_t i = 0; i < folds; i++) {
        stage_settings own = s;
        if (t->run->recipe->stages[t->index].batch == AUTOMATIC_COUNT)
            own.batch = batch_for(t->training[i].count);
        own.epochs = epochs_for(t, &own, t->training[i].count);
        each[i] = (trial_fold){own, t->training[i], t->validation[i]};
    }
    TRY(trial_run(found, t->run, each, folds, t->measures_width));
    run_remark(
        t->run, t->index,
        "trying l2 %.3g, %zu epochs, width weight %.3g: validation error %.4g of the variance",
        s.l2, epochs_for(t, &s, t->run->training.count), s.width_weight, found->validation);
    return DINN_OK;
}

// What is tuned before the width weight is tuned without it.
static stage_settings without_width(const tuner *t) {
    stage_settings s = t->settings;
    s.width_weight = isnan(s.width_weight) ? 0 : s.width_weight;
    return s;
}

// A step may shrink the weights by a tenth at most.
static double l2_for(const tuner *t, size_t decay) {
    size_t rows = t->run->training.count;
    size_t steps = epochs_for(t, &t->settings, rows) * divide_up(rows, t->settings.batch);
    double shrink =
        decays[decay] * BASE_RATE * BASE_STEPS / (double)size_max(t->steps ? t->steps : steps, 1);
    return fmin(shrink, 0.1) / t->settings.rate;
}

// Walks along the decays for as long as that helps: down, or failing that up.
static dinn_status tune_decay(losses *best, tuner *t) {
    int at = FIRST_DECAY;
    t->settings.l2 = l2_for(t, FIRST_DECAY);
    TRY(run_trial(best, t, without_width(t), t->fold_count));
    for (int way = -1; way <= 1 && at == FIRST_DECAY; way += 2) {
        for (; 0 <= at + way && at + way < (int)COUNT_OF(decays); at += way) {
            stage_settings s = without_width(t);
            losses found;
            s.l2 = l2_for(t, (size_t)at + (size_t)way);
            TRY(run_trial(&found, t, s, t->fold_count));
            if (!(found.validation < best->validation))
                break;
            *best = found;
            t->settings.l2 = s.l2;
        }
    }
    return DINN_OK;
}

// The rate falls to 0 over a run, so a run cannot be cut short. Instead it is doubled while that
// helps.
static dinn_status tune_length(losses best, tuner *t) {
    for (int i = 0; i < MOST_DOUBLINGS; i++) {
        losses found;
        t->steps *= 2;
        TRY(run_trial(&found, t, without_width(t), t->fold_count));
        if (!(found.validation < (1 - WORTHWHILE) * best.validation)) {
            t->steps /= 2;
            break;
        }
        best = found;
    }
    return DINN_OK;
}

// Level 0 is no width weight, and the others count along the ladder.
static stage_settings at_level(const tuner *t, size_t level) {
    stage_settings s = t->settings;
    s.width_weight = level ? width_weights[level - 1] : 0;
    return s;
}

static dinn_status least_useful_level(size_t *level, const tuner *t) {
    losses found = {.width = INFINITY};
    for (*level = 0; found.width > TOO_WIDE && *level < COUNT_OF(width_weights);)
        TRY(run_trial(&found, t, at_level(t, ++*level), 1));
    return DINN_OK;
}

// The largest weight that costs no accuracy, by bisection. The cost counts from no weight or, if
// that leaves the bounds too wide, from the least weight that does not, provided that it is
// affordable.
static dinn_status tune_width(tuner *t) {
    size_t folds = size_min(t->fold_count, FOLDS_FOR_WIDTH), harmless = 0,
           harmful = COUNT_OF(width_weights) + 1;
    losses plain, base = {0}, found;
    t->measures_width = true;
    TRY(run_trial(&plain, t, at_level(t, 0), folds));
    if (plain.width > TOO_WIDE) {
        if (folds < t->fold_count)
            TRY(run_trial(&plain, t, at_level(t, 0), t->fold_count));
        folds = t->fold_count;
        TRY(least_useful_level(&harmless, t));
        TRY(run_trial(&base, t, at_level(t, harmless), folds));
    }
    if (harmless == 0 || base.validation > (1 + AFFORDABLE) * plain.validation) {
        harmless = 0;
        base = plain;
    }
    while (harmless + 1 < harmful) {
        size_t next = (harmless + harmful) / 2;
        TRY(run_trial(&found, t, at_level(t, next), folds));
        double cost = found.validation / base.validation - 1;
        double training_cost = (found.training - base.training) / base.validation;
        if (cost <= HARMLESS || (cost <= HARMLESS + NOISE && training_cost <= HARMLESS))
            harmless = next;
        else
            harmful = next;
    }
    t->settings = at_level(t, harmless);
    return DINN_OK;
}

// Sets the length of a trial and its folds. False if there is nothing to try, or too little to try
// it on.
static bool plan_trials(tuner *t) {
    const stage_settings *s = &t->settings;
    size_t rows = t->run->training.count, per_epoch = divide_up(rows, s->batch);
    if (s->epochs == AUTOMATIC_COUNT)
        t->steps = size_max(BASE_STEPS, LEAST_EPOCHS * per_epoch);
    double work =
        3.0 * (double)(epochs_for(t, s, rows) * rows) * (double)t->run->model->weight_count;
    t->fold_count = (size_t)fmax(1, fmin(FOLDS, TRIAL_WORK / work));
    return !t->run->model->stem.count && rows >= LEAST_ROWS && s->epochs > 0 &&
           (isnan(s->l2 + s->width_weight) || t->steps);
}

// It counts what `tune` does, but for the search that follows bounds that are too wide.
stage_work work_of_stage(const training_run *run, size_t index) {
    tuner t = {run, index, .settings = settings_before_tuning(run, index)};
    const stage_settings *s = &t.settings;
    size_t most_decays = COUNT_OF(decays) - FIRST_DECAY + 1, levels = COUNT_OF(width_weights) + 1;
    bool tries = s->kind == STAGE_BOUNDS && plan_trials(&t), doubles = tries && t.steps;
    double epochs = (double)epochs_for(&t, s, run->training.count),
           steps = epochs * (double)divide_up(run->training.count, s->batch);
    double fold = t.steps ? (double)t.steps : steps * (FOLDS - 1) / FOLDS,
           longest = doubles ? 1 << MOST_DOUBLINGS : 1;
    double first = !tries         ? 0
                   : isnan(s->l2) ? 3
                                  : doubles; // trials of the decay and the length, in base runs
    span early = {first + 2 * doubles,
                  (tries && isnan(s->l2) ? (double)most_decays : first) + (2 * longest - 2)};
    double for_width = tries && isnan(s->width_weight)
                           ? fold * (double)size_min(t.fold_count, FOLDS_FOR_WIDTH)
                           : 0;
    double later = steps + for_width * log2((double)levels), trial = fold * (double)t.fold_count;
    return (stage_work){
        {early.lower * trial + for_width, early.upper * trial + for_width * longest},
        {later, later * longest},
        {epochs, epochs * longest}};
}

static dinn_status tune(tuner *t) {
    stage_settings *s = &t->settings;
    size_t rows = t->run->training.count;
    if (plan_trials(t)) {
        losses best = {0};
        TRY(make_folds(t));
        if (isnan(s->l2))
            TRY(tune_decay(&best, t));
        else if (t->steps)
            TRY(run_trial(&best, t, without_width(t), t->fold_count));
        if (t->steps)
            TRY(tune_length(best, t));
        if (isnan(s->width_weight))
            TRY(tune_width(t));
    }
    s->l2 =
        isnan(s->l2) ? l2_for(t, t->run->model->stem.count ? UNTRIED_DECAY : FIRST_DECAY) : s->l2;
    *s = without_width(t);
    s->epochs = epochs_for(t, s, rows);
    return DINN_OK;
}

dinn_status tune_stage(stage_settings *settings, const training_run *run, size_t index) {
    tuner t = {run, index, .settings = settings_before_tuning(run, index)};
    dinn_status status = t.settings.kind == STAGE_BOUNDS ? tune(&t) : DINN_OK;
    arena_free(&t.memory);
    *settings = t.settings;
    return status;
}
