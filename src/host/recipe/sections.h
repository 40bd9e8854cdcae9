// The schema of each part of a recipe.
#ifndef DINN_RECIPE_SECTIONS_H
#define DINN_RECIPE_SECTIONS_H

#include "recipe/document.h"
#include "recipe/recipe.h"

dinn_status read_data_section(data_settings *data, entry section, split_kind default_split);
// The data section's keys `uncertainty` and `limits`.
dinn_status read_uncertainty(data_settings *data, entry section);
dinn_status read_model_section(model_settings *model, entry section, bool for_bounds);
// The model section's keys `input` and `layers`.
dinn_status read_stem(model_settings *model, entry section);
model_kind read_model_kind(entry section);
fold_settings read_cv_section(entry section);
dinn_status read_search_section(search_settings *search, entry section);
stage_settings read_stage(entry section, bool has_held_out_rows);

recipe_name read_name(entry e);
// A list of names that is not empty, if it is there.
dinn_status read_columns(name_list *names, entry list);

#endif
