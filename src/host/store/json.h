// Results as JSON.
#ifndef DINN_STORE_JSON_H
#define DINN_STORE_JSON_H

#include <jansson.h>

#include "base/error.h"

// Of results that are saved.
enum { RESULT_VERSION = 1 };

// JSON has no infinity or NaN, so those are null, and what is no number reads as NaN.
json_t *number_json(double x);
double number_in_json(const json_t *value);
json_t *numbers_json(const double *values, size_t count, size_t stride);
json_t *names_json(const char *const *names, size_t count);
// `scores` has one for each target, and last one over all.
json_t *scores_json(const dinn_score *scores, const char *const *names, size_t targets);

// The caller frees the text with free().
dinn_status result_text(char **text, const json_t *value);
dinn_status result_save(const json_t *value, const char *path);
// Reads a result that has this `kind`.
dinn_status result_load(json_t **value, const char *path, const char *kind);

#define MEMBER(object, key) number_in_json(json_object_get(object, key))
#define ITEM(array, index) number_in_json(json_array_get(array, index))
// "" for what is no text.
const char *member_text(const json_t *object, const char *key);

#endif
