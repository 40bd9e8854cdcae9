#include <math.h>

#include "recipe/sections.h"

const char *const stage_names[] = {"point",     "enclose", "bounds", "settle",
                                   "calibrate", "fit",     nullptr};
const char *const optimizer_names[] = {"sgd", "momentum", "adam", "i-adam", nullptr};

// Interval weights only ever widen, by the rate times the gradient's width, so `enclose` takes far
// smaller steps than `point`.
stage_settings stage_defaults(stage_kind kind, optimizer_kind optimizer) {
    static const double real_rates[] = {1e-1, 1e-2, 1e-3, 1e-3},
                        interval_rates[] = {5e-6, 5e-7, 1e-7, 1e-7};
    bool point = kind != STAGE_ENCLOSE;
    stage_settings s = {
        .kind = kind,
        .optimizer = optimizer,
        .epochs = point ? 100 : 10,
        .batch = 64,
        .rate = (point ? real_rates : interval_rates)[optimizer],
        .schedule = RATE_CONSTANT,
        .factor = 0.5,
        .every = 10,
        .momentum = 0.9,
        .beta1 = 0.9,
        .beta2 = 0.999,
        .eps = point ? 1e-8 : 1e-2,
        .clip = 1,
        .stretch = 1,
        .max_width = INFINITY,
        .lambda = NAN,
        .coverage = 0.9,
        .share = NAN,
    };
    if (kind == STAGE_BOUNDS) {
        s.epochs = s.batch = AUTOMATIC_COUNT;
        s.l2 = s.width_weight = s.ramp = NAN;
        s.rate = optimizer >= OPTIMIZER_ADAM ? NAN : s.rate;
    }
    if (kind == STAGE_CALIBRATE)
        s.rate = 1e-2;
    if (kind == STAGE_BOUNDS || kind == STAGE_CALIBRATE)
        s.schedule = RATE_COSINE;
    return s;
}

static void read_schedule(stage_settings *s, entry e) {
    s->rate = entry_number(entry_key(e, "rate"), 1e-30, 1e6, s->rate);
    s->schedule = entry_choice(entry_key(e, "schedule"),
                               NAMES("constant", "step", "exponential", "cosine"), s->schedule);
    entry factor = entry_key(e, "factor"), every = entry_key(e, "every");
    s->factor = entry_number(factor, 1e-6, 1, s->schedule == RATE_EXPONENTIAL ? 0.95 : s->factor);
    s->every = entry_whole(every, 1, 1000000000, s->every);
    if (factor.node && s->schedule != RATE_STEP && s->schedule != RATE_EXPONENTIAL)
        entry_fail(factor, "only the schedules step and exponential have a factor");
    if (every.node && s->schedule != RATE_STEP)
        entry_fail(every, "only the schedule step has this key");
}

static void read_stop(stage_settings *s, entry e, bool has_held_out_rows) {
    entry_allow_keys(e, NAMES("patience", "max_width"));
    entry width = entry_key(e, "max_width");
    s->patience = entry_whole(entry_key(e, "patience"), 1, 1000000000, s->patience);
    s->max_width = entry_number(width, 0, 1e300, s->max_width);
    if (width.node && s->kind != STAGE_ENCLOSE)
        entry_fail(width, "only an enclose stage has widths to stop on");
    if (e.node && !has_held_out_rows)
        entry_fail(e, "stopping needs held-out rows, and data.split.by is none");
}

static stage_settings read_settle(entry e) {
    stage_settings s = stage_defaults(STAGE_SETTLE, OPTIMIZER_ADAM);
    entry_allow_keys(e, NAMES("kind", "directions", "lambda"));
    s.directions = entry_whole(entry_key(e, "directions"), 1, MOST_DIRECTIONS, 0);
    s.lambda = entry_number(entry_key(e, "lambda"), 0, 1e12, s.lambda);
    return s;
}

static stage_settings read_calibrate(entry e) {
    stage_settings s = stage_defaults(STAGE_CALIBRATE, OPTIMIZER_ADAM);
    entry_allow_keys(e, NAMES("kind", "coverage", "share"));
    s.coverage = entry_number(entry_key(e, "coverage"), 0.5, 0.99999, s.coverage);
    s.share = entry_number(entry_key(e, "share"), 1e-6, 0.45, s.share);
    return s;
}

stage_settings read_stage(entry e, bool has_held_out_rows) {
    entry named = entry_key(e, "kind"), weight = entry_key(e, "width_weight");
    stage_kind kind = entry_choice(named, stage_names, STAGE_POINT);
    if (kind == STAGE_FIT) {
        entry_allow_keys(e, NAMES("kind"));
        return stage_defaults(kind, OPTIMIZER_ADAM);
    }
    if (!takes_steps(kind))
        return kind == STAGE_SETTLE ? read_settle(e) : read_calibrate(e);
    entry_allow_keys(e, NAMES("kind", "optimizer", "epochs", "batch", "rate", "schedule", "factor",
                              "every", "momentum", "beta1", "beta2", "eps", "clip", "l1", "l2",
                              "weight_radius", "width_weight", "ramp", "stretch", "stop"));
    if (!named.node)
        entry_fail(e, "a stage needs a kind: point, bounds, enclose, settle, fit or calibrate");
    stage_settings s = stage_defaults(
        kind, entry_choice(entry_key(e, "optimizer"), optimizer_names,
                           kind == STAGE_ENCLOSE ? OPTIMIZER_I_ADAM : OPTIMIZER_ADAM));
    s.width_weight = entry_number(weight, 0, 1e6, s.width_weight);
    if (weight.node && kind != STAGE_BOUNDS)
        entry_fail(weight, "only a bounds stage has a width weight");
    s.ramp = entry_number(entry_key(e, "ramp"), 0, 1, s.ramp);
    s.stretch = entry_number(entry_key(e, "stretch"), 1, 100, s.stretch);
    if ((entry_key(e, "ramp").node || entry_key(e, "stretch").node) && kind != STAGE_BOUNDS)
        entry_fail(e, "only a bounds stage has a ramp and a stretch");
    s.epochs = entry_whole(entry_key(e, "epochs"), 0, 10000000, s.epochs);
    s.batch = entry_whole(entry_key(e, "batch"), 1, 1000000000, s.batch);
    read_schedule(&s, e);
    s.momentum = entry_number(entry_key(e, "momentum"), 0, 0.999999, s.momentum);
    s.beta1 = entry_number(entry_key(e, "beta1"), 0, 0.999999, s.beta1);
    s.beta2 = entry_number(entry_key(e, "beta2"), 0, 0.999999, s.beta2);
    s.eps = entry_number(entry_key(e, "eps"), 1e-30, 1e6, s.eps);
    s.clip = entry_number(entry_key(e, "clip"), 0, 1e30, s.clip);
    s.clip = s.clip == 0 ? INFINITY : s.clip;
    s.l1 = entry_number(entry_key(e, "l1"), 0, 1e6, s.l1);
    s.l2 = entry_number(entry_key(e, "l2"), 0, 1e12, s.l2);
    if ((isnan(s.rate) ? 0.01 : s.rate) * s.l2 > 0.999)
        entry_fail(entry_key(e, "l2"), "rate times l2 must be below 1");
    entry radius = entry_key(e, "weight_radius");
    s.weight_radius = entry_number(radius, 0, 1e6, s.weight_radius);
    if (radius.node && kind != STAGE_ENCLOSE)
        entry_fail(radius, "only an enclose stage has interval weights");
    read_stop(&s, entry_key(e, "stop"), has_held_out_rows);
    return s;
}
