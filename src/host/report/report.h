// The report: one HTML page on some models and cross-validations.
#ifndef DINN_REPORT_REPORT_H
#define DINN_REPORT_REPORT_H

#include "report/figures.h"

// entries.c: an entry for each model and result among the files.
dinn_status report_gather(json_t *entries, const dinn_report_options *what, dinn_backend *backend,
                          const dinn_study_options *options);
// comparison.c: the table for a target, and what it says of the tolerances.
void write_comparison(FILE *to, const json_t *entries, const char *target);
// page.c
dinn_status report_write(const json_t *entries, const dinn_report_options *what);

#endif
