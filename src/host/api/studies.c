// The public functions that compare models.
#include "base/files.h"
#include "interval/scope.h"
#include "report/report.h"
#include "store/h5.h"
#include "study/study.h"

static study study_of(dinn_backend *backend, const dinn_recipe *recipe, const dinn_data *data,
                      const dinn_study_options *options) {
    study s = {backend, recipe, data, options ? *options : (dinn_study_options){0}};
    s.options.scoring = s.options.scoring ? s.options.scoring : backend;
    return s;
}

// None of these writes a model or a data set, so one that is in the way is a slip.
static dinn_status check_out(const char *out) {
    return h5_is_hdf5(out) ? BAD_INPUT("%s is a model or a data set, and would be lost", out)
                           : output_check(out);
}

dinn_status dinn_cross_validate(char **json, const char *out, dinn_backend *backend,
                                const dinn_recipe *recipe, const dinn_data *data,
                                const dinn_study_options *options) {
    LIBRARY_SCOPE;
    study s = study_of(backend, recipe, data, options);
    json_auto_t *result = nullptr;
    if (out)
        TRY(check_out(out));
    dinn_status status = cross_validate(&result, &s, false);
    if (result && out)
        TRY(result_save(result, out));
    if (result)
        TRY(result_text(json, result));
    return status;
}

dinn_status dinn_search(char **json, const dinn_search_options *where, dinn_backend *backend,
                        const dinn_recipe *recipe, const dinn_data *data,
                        const dinn_study_options *options) {
    LIBRARY_SCOPE;
    study s = study_of(backend, recipe, data, options);
    json_auto_t *result = nullptr;
    TRY(check_out(where->out));
    dinn_status status = search_recipes(&result, &s, where);
    if (result)
        TRY(result_text(json, result));
    return status;
}

dinn_status dinn_report(const dinn_report_options *what, dinn_backend *backend,
                        const dinn_study_options *options) {
    LIBRARY_SCOPE;
    study s = study_of(backend, nullptr, nullptr, options);
    json_auto_t *entries = json_array();
    TRY(check_out(what->out));
    TRY(report_gather(entries, what, s.options.scoring, &s.options));
    return report_write(entries, what);
}
