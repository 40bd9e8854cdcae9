#include "store/json.h"

#include <math.h>
#include <string.h>

#include "base/files.h"

json_t *number_json(double x) { return isfinite(x) ? json_real(x) : json_null(); }

double number_in_json(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *member_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

json_t *numbers_json(const double *values, size_t count, size_t stride) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, number_json(values[i * stride]));
    return list;
}

json_t *names_json(const char *const *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(names[i]));
    return list;
}

// Seventeen digits are within half a step of a number, so one step outward keeps the text a bound.
static json_t *score_json(dinn_score s) {
    json_t *score = json_pack("{sI so s[oo]}", "rows", (json_int_t)s.rows, "midpoint_mse",
                              number_json(s.midpoint_mse), "interval_mse",
                              number_json(nextafter(s.interval_mse.lower, 0)),
                              number_json(nextafter(s.interval_mse.upper, INFINITY)));
    const struct {
        const char *key;
        double value;
        bool applies;
    } more[] = {
        {"mean_width", s.mean_width, true},
        {"mean_input_width", s.mean_width - s.mean_parameter_width, true},
        {"mean_parameter_width", s.mean_parameter_width, true},
        {"targets_enclosed", s.targets_enclosed, true},
        {"endpoint_rmse", s.endpoint_rmse, s.interval_targets},
        {"containment", s.targets_enclosed, s.interval_targets},
        {"overlap", s.overlap, s.interval_targets},
        {"band_coverage", s.band_coverage, s.has_band},
        {"mean_band_width", s.mean_band_width, s.has_band},
        {"interval_score", s.interval_score, s.has_band},
        {"accuracy", s.accuracy, s.class_rows > 0},
        {"certified_accuracy", s.certified_accuracy, s.class_rows > 0},
        {"mean_mse", s.mean_mse, s.has_moments},
        {"mean_sd", s.mean_sd, s.has_moments},
        {"normal_coverage", s.normal_coverage, s.has_moments},
        {"normal_score", s.normal_score, s.has_moments},
    };
    for (size_t i = 0; i < COUNT_OF(more); i++) {
        if (more[i].applies)
            json_object_set_new(score, more[i].key, number_json(more[i].value));
    }
    return score;
}

json_t *scores_json(const dinn_score *scores, const char *const *names, size_t targets) {
    json_t *overall = score_json(scores[targets]), *by_target = json_object();
    for (size_t t = 0; t < targets; t++)
        json_object_set_new(by_target, names[t], score_json(scores[t]));
    json_object_set_new(overall, "by_target", by_target);
    return overall;
}

dinn_status result_text(char **text, const json_t *value) {
    *text = json_dumps(value, JSON_INDENT(2));
    return *text ? DINN_OK : OUT_OF_MEMORY();
}

dinn_status result_save(const json_t *value, const char *path) {
    output o;
    TRY(output_open(&o, path, false));
    bool written = json_dumpf(value, o.file, 0) == 0 && fputc('\n', o.file) != EOF;
    return output_close(&o, written ? DINN_OK : output_blame(&o));
}

dinn_status result_load(json_t **value, const char *path, const char *kind) {
    json_error_t problem;
    json_auto_t *loaded = json_load_file(path, 0, &problem);
    if (!loaded)
        return BAD_INPUT("%s: %s", path, problem.text);
    if (strcmp(member_text(loaded, "kind"), kind) != 0)
        return BAD_INPUT("%s: it is no result of `dinn %s`", path, kind);
    if (MEMBER(loaded, "format_version") != RESULT_VERSION)
        return BAD_INPUT("%s: its format_version is %g, and this dinn reads %d", path,
                         MEMBER(loaded, "format_version"), RESULT_VERSION);
    *value = json_incref(loaded);
    return DINN_OK;
}
