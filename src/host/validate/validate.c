#include "validate/validate.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "interval/draw.h"

enum { QUICK_ELEMENTS = 1 << 10, THOROUGH_ELEMENTS = 1 << 13 };

// What a dinn_validation is the first member of.
typedef struct {
    dinn_validation shown;
    dinn_finding rows[2 * TOPIC_COUNT];
    char device[MESSAGE_SIZE], text[MESSAGE_SIZE];
} report_store;

static void conclude(report_store *store, dinn_verdict result, const char *text) {
    store->shown.verdict = result;
    store->shown.reason = store->text;
    snprintf(store->text, sizeof store->text, "%s", text);
}

static dinn_status run_precision(audit *a, dinn_precision precision, bool quick) {
    TRY(validate_elements(a, precision, quick));
    TRY(validate_products(a, precision, quick));
    return validate_steps(a, precision, quick);
}

// A backend that gives way has not been validated, however right the one it gave way to.
static dinn_status run_all(report_store *store, audit *a, bool quick) {
    dinn_backend *subject = a->subject;
    dinn_status status = DINN_OK;
    draw_restart();
    for (dinn_precision p = DINN_FLOAT32; p <= DINN_FLOAT64 && status == DINN_OK; p++) {
        status = run_precision(a, p, quick);
        for (topic about = 0; about < TOPIC_COUNT; about++) {
            if (a->found.rows[p][about].cases)
                store->rows[store->shown.count++] = a->found.rows[p][about];
        }
    }
    TRY(backend_check_cancel(subject));
    if (*a->found.first_failure)
        return FAIL(DINN_FAILED, "%s", a->found.first_failure);
    TRY(status);
    TRY(backend_self_test(subject));
    return *subject->note ? FAIL(DINN_FAILED, "%s", subject->note) : DINN_OK;
}

static dinn_status examine(report_store *store, dinn_backend *subject, bool quick) {
    if (subject->info.device) {
        snprintf(store->device, sizeof store->device, "%s", subject->info.device);
        store->shown.device = store->device;
    }
    // The reference would take many minutes over the large shapes, and has no code for size.
    quick = quick || subject->ops == &reference_backend;
    audit a;
    dinn_status status = audit_open(&a, subject, quick ? QUICK_ELEMENTS : THOROUGH_ELEMENTS);
    if (status == DINN_OK)
        status = run_all(store, &a, quick);
    audit_close(&a);
    return status;
}

dinn_status validate(dinn_validation **report, const dinn_backend_options *options, bool quick) {
    report_store *store;
    KEEP(store, calloc(1, sizeof *store));
    store->shown.findings = store->rows;
    // The self-test comes last, so that a backend that fails it still gets its table.
    dinn_backend *subject;
    dinn_status status = backend_open_untested(&subject, options);
    bool absent = status != DINN_OK && subject && subject->absent;
    if (status == DINN_OK) {
        subject->cancel = options->cancel;
        status = examine(store, subject, quick);
    }
    if (status != DINN_OK)
        conclude(store, absent ? DINN_VERDICT_ABSENT : DINN_VERDICT_FAILED, dinn_last_error());
    dinn_backend_close(subject);
    if (status == DINN_BAD_INPUT || status == DINN_STOPPED) {
        free(store);
        return status;
    }
    *report = &store->shown;
    return DINN_OK;
}

void dinn_validation_free(dinn_validation *report) { free(report); }
