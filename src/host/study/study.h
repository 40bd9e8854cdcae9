// Cross-validation, and a search that is scored by it. Results are JSON, as docs/comparing.md has
// it.
#ifndef DINN_STUDY_STUDY_H
#define DINN_STUDY_STUDY_H

#include "data/data.h"
#include "store/json.h"

typedef struct {
    dinn_backend *backend;
    const dinn_recipe *recipe;
    const dinn_data *data;
    dinn_study_options options;
} study;

PRINTF_LIKE(2) void study_remark(const study *s, const char *format, ...);

// With DINN_BLEW_UP there is still a result. With `gives_up`, no fold starts after one has blown
// up, and that result has only an outcome.
dinn_status cross_validate(json_t **result, const study *s, bool gives_up);
dinn_status search_recipes(json_t **result, const study *s, const dinn_search_options *where);

#endif
