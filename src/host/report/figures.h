// The report's figures, from entries: the results of cross-validation, or their like for a model,
// each with a `name`. A figure with nothing to show is left out. Entries come from files, so any
// part may be missing.
#ifndef DINN_REPORT_FIGURES_H
#define DINN_REPORT_FIGURES_H

#include "report/chart.h"
#include "store/json.h"

// An entry's part for a target, or NULL.
const json_t *entry_target(const json_t *entry, const char *target);
// Its scores for a target, or NULL.
const json_t *entry_scores(const json_t *entry, const char *target);
// Whether any entry has this member.
bool any_has(const json_t *entries, const char *key);

// `name` is the figure's own.
void draw_predictions(page *p, const char *name, const json_t *entry, const char *target);
void draw_input_widths(page *p, const char *name, const json_t *entry, const char *target);
void draw_coverage(page *p, const char *name, const json_t *entries, const char *target);
void draw_layer_widths(page *p, const json_t *entries);
void draw_losses(page *p, const json_t *entries);

#endif
