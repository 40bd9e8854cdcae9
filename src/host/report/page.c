#include <string.h>

#include "base/files.h"
#include "report/report.h"

enum { MOST_TARGETS = 12 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<title>dinn report</title><style>\n"
    "body{font:16px/1.5 "
    "system-ui,sans-serif;color:#222;background:#fff;max-width:64rem;margin:2rem auto;padding:0 "
    "1rem;overflow-wrap:break-word}\n"
    "h2{margin-top:2.5rem;border-bottom:1px solid #ddd} p,li{max-width:48rem}\n"
    "figure{margin:1.2rem 0} figure svg{display:block;max-width:100%;height:auto} figure "
    "a{font-size:.8rem;margin-left:1rem}\n"
    ".wide,pre{overflow-x:auto} pre{background:#f6f6f6;padding:.6rem} "
    "summary{cursor:pointer;color:#0072b2}\n"
    "table{border-collapse:collapse;font-size:.88rem;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.35rem .55rem;border-bottom:1px solid "
    "#e4e4e4;text-align:right;vertical-align:top} td{white-space:nowrap}\n"
    "thead th{vertical-align:bottom;border-color:#555} "
    "th:first-child{text-align:left;min-width:11rem;overflow-wrap:anywhere}\n"
    "small{display:block;font-weight:normal;color:#666} .warning{color:#b03a00} "
    ".note{color:#555;font-size:.9rem}\n"
    "</style></head><body>\n<h1>dinn report</h1>\n";

static const struct {
    const char *key, *name, *meaning;
} guarantees[] = {
    {"enclosure", "Enclosure",
     "Whatever each input truly is within its tolerance, the model's output lies within the "
     "bounds, rounding included. This is a proof about the model. The true value may well lie "
     "outside."},
    {"trajectory", "Trajectory",
     "Whatever the training data truly was within its tolerances, the same last steps of training "
     "would have given weights inside the model's intervals."},
    {"optimum", "Optimum",
     "Whatever the training data truly was within its tolerances, the best correction of the "
     "output layer, in the directions that were verified, lies inside the model's intervals. This "
     "says nothing of training the whole network again."},
    {"coverage", "Coverage",
     "On average the band holds a new true value at least as often as was asked, if new rows or "
     "groups are like those that calibrated it. This is statistics, not proof."},
};

static json_t *find_targets(const json_t *entries) {
    json_t *names = json_object();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *targets = json_object_get(json_array_get(entries, i), "targets");
        for (size_t t = 0; t < json_array_size(targets); t++)
            json_object_set_new(names, member_text(json_array_get(targets, t), "name"),
                                json_null());
    }
    return names;
}

typedef void entry_figure(page *p, const char *name, const json_t *entry, const char *target);

// Figures are numbered by entry and then by target.
static void draw_each(page *p, entry_figure *draw, const char *stem, const json_t *entries,
                      const char *target, size_t number) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s-%zu-%zu", stem, i + 1, number);
        draw(p, name, json_array_get(entries, i), target);
    }
}

static void write_target(page *p, const json_t *entries, const char *target, size_t number) {
    char name[64];
    put_element(p->file, "h2", "%s", target);
    write_comparison(p->file, entries, target);
    if (number == 1)
        put_element(p->file, "p class='note'",
                    "Widths and scores are means in the target's units, and MSEs in their square. "
                    "The interval MSE holds the error for "
                    "any inputs and weights within their intervals. "
                    "A band's score is its width plus a penalty for each miss, so lower is better. "
                    "The normal interval is a model's own mean ± 1.645 standard deviations: 90%%, "
                    "with no calibration.");
    if (number > MOST_TARGETS)
        return;
    snprintf(name, sizeof name, "coverage-%zu", number);
    draw_coverage(p, name, entries, target);
    draw_each(p, draw_predictions, "predictions", entries, target, number);
    draw_each(p, draw_input_widths, "width-by-input", entries, target, number);
}

static void write_claims(FILE *to, const json_t *entry) {
    const char *kind = member_text(entry, "model_kind");
    bool dropout = strcmp(kind, "dropout") == 0, process = strcmp(kind, "gaussian_process") == 0;
    put_element(to, "h3", "%s", member_text(entry, "name"));
    fputs("<p>", to);
    put_text(to, "%s",
             dropout   ? "A network with MC dropout. "
             : process ? "A Gaussian process. "
             : *kind   ? "A network. "
                       : "It has no model.");
    for (size_t i = 0; i < COUNT_OF(guarantees); i++) {
        if (strstr(member_text(entry, "guarantees"), guarantees[i].key))
            fprintf(to, "%s<b>%s</b>", i ? ", " : "Guaranteed: ", guarantees[i].name);
    }
    put_text(to, "%s",
             dropout ? ". The enclosure is of the network with no unit dropped; its samples' mean "
                       "and spread have no guarantee."
             : process
                 ? ". The enclosure is of the stored mean; the standard deviation has no guarantee."
             : *kind ? "."
                     : "");
    if (json_is_true(json_object_get(json_object_get(entry, "band"), "empirical")))
        put_text(to,
                 " Its band's rate is an aim and no guarantee, as too few groups calibrated it.");
    if (strcmp(member_text(entry, "basis"), "probed") == 0 &&
        strstr(member_text(entry, "guarantees"), "trajectory"))
        put_text(
            to, " Trajectory rests on a tested model of the device's arithmetic, beyond IEEE 754.");
    fputs("</p>\n", to);
    if (*member_text(entry, "outcome"))
        put_element(to, "p class='note'", "%s", member_text(entry, "outcome"));
    fputs("<details><summary>Recipe</summary>", to);
    put_element(to, "pre", "%s", member_text(entry, "recipe"));
    fputs("</details>\n", to);
}

static void write_guarantees(FILE *to, const json_t *entries) {
    fputs("<h2>What is guaranteed</h2>\n<ul>", to);
    for (size_t i = 0; i < COUNT_OF(guarantees); i++) {
        bool used = false;
        for (size_t e = 0; e < json_array_size(entries); e++)
            used = used ||
                   strstr(member_text(json_array_get(entries, e), "guarantees"), guarantees[i].key);
        if (used)
            fprintf(to, "<li><b>%s.</b> %s</li>\n", guarantees[i].name, guarantees[i].meaning);
    }
    fputs("</ul>\n", to);
    for (size_t i = 0; i < json_array_size(entries); i++)
        write_claims(to, json_array_get(entries, i));
}

static void write_page(page *p, const json_t *entries) {
    json_auto_t *targets = find_targets(entries);
    size_t number = 0;
    fputs(head, p->file);
    for (void *at = json_object_iter(targets); at; at = json_object_iter_next(targets, at))
        write_target(p, entries, json_object_iter_key(at), ++number);
    if (number == 0 || number > MOST_TARGETS)
        put_element(p->file, "p class='note'", "%s",
                    number ? "Only the first 12 targets have figures."
                           : "Nothing was scored. With a table beside the models, this page shows "
                             "their scores, predictions and widths.");
    if (any_has(entries, "curve") || any_has(entries, "layer_widths")) {
        put_element(p->file, "h2", "Inside the networks");
        put_element(p->file, "p class='note'",
                    "The loss is that of the last stage with steps; a bounds stage adds its term "
                    "for the width. For a cross-validation, these figures are of the first fold.");
    }
    draw_losses(p, entries);
    draw_layer_widths(p, entries);
    write_guarantees(p->file, entries);
    fputs("<p class='note'>Made by dinn " DINN_VERSION ".</p>\n</body></html>\n", p->file);
}

dinn_status report_write(const json_t *entries, const dinn_report_options *what) {
    output o;
    if (what->figures)
        TRY(folder_make(what->figures));
    TRY(output_open(&o, what->out, false));
    page p = {o.file, what->figures};
    write_page(&p, entries);
    return output_close(&o, p.status);
}
