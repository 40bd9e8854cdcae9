// What a report shows of a model itself.
#ifndef DINN_STUDY_PORTRAIT_H
#define DINN_STUDY_PORTRAIT_H

#include "bounds/methods.h"
#include "data/row_set.h"
#include "recipe/recipe.h"
#include "store/json.h"

// Sets `model_kind`, `guarantees`, `basis`, `outcome` and any `band`.
void portray_claims(json_t *result, const dinn_model *model);
// Sets `curve`, the loss by epoch of the last stage that took steps, if one did.
void portray_curve(json_t *result, const dinn_model *model, const dinn_recipe *recipe);
// Sets a network's `layer_widths`, from a sample of the rows.
dinn_status portray_layers(json_t *result, const predictor *p, row_set rows);

// Sets `scored_on`, an assessment and `layer_widths`, from the data in a file.
dinn_status portray_scores(json_t *entry, const predictor *p, dinn_recipe *recipe, const char *path,
                           const dinn_study_options *options);

#endif
