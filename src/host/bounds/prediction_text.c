// A prediction as comma-separated text.
#include <fenv.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "bounds/predict.h"
#include "interval/decimal.h"

enum { SHARE_DIGITS = 6 };

static void write_quoted(FILE *file, const char *text) {
    for (; *text; text++) {
        if (*text == '"')
            fputc_unlocked('"', file);
        fputc_unlocked(*text, file);
    }
}

// A cell of some parts, quoted only if it must be. An apostrophe keeps a spreadsheet from running a
// name as a formula; a number such as the label -1 is none.
static void write_cell(FILE *file, const char *const *parts, size_t count, const char *joint) {
    const char *quote = "";
    span ignored;
    for (size_t i = 0; i < count; i++)
        quote = strpbrk(parts[i], ",;\"\t\r\n") ? "\"" : quote;
    bool runs =
        **parts && strchr("=+-@\t\r", **parts) && !(count == 1 && decimal_read(&ignored, *parts));
    fputc_unlocked(',', file);
    fputs_unlocked(quote, file);
    fputs_unlocked(runs ? "'" : "", file);
    for (size_t i = 0; i < count; i++) {
        fputs_unlocked(i ? joint : "", file);
        write_quoted(file, parts[i]);
    }
    fputs_unlocked(quote, file);
}

static void write_text(FILE *file, const char *text, const char *joint, const char *more) {
    write_cell(file, (const char *[]){text, more}, 2, joint);
}

static void write_number(FILE *file, double value, int digits, int rounding) {
    char text[DECIMAL_TEXT_SIZE] = "";
    if (!isnan(value))
        decimal_write(text, value, digits, rounding);
    fputc_unlocked(',', file);
    fputs_unlocked(text, file);
}

static void write_header(FILE *file, const dinn_prediction *p) {
    const struct {
        const char *joint;
        const void *values;
    } pairs[] = {{"_", p->bounds}, {"_band_", p->band}, {"_attained_", p->attained}};
    fputs_unlocked("row", file);
    if (p->possible)
        fputs_unlocked(",class,possible", file);
    for (size_t t = 0; t < p->targets; t++) {
        write_text(file, p->names[t], "_", "mid");
        for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
            if (pairs[i / 2].values)
                write_text(file, p->names[t], pairs[i / 2].joint, i % 2 ? "upper" : "lower");
        }
        for (size_t i = 0; p->mean && i < 2; i++)
            write_text(file, p->names[t], "_", i ? "sd" : "mean");
        for (size_t i = 0; p->shares && i <= p->features; i++)
            write_text(file, p->names[t], i < p->features ? "_share_" : "_parameter_",
                       i < p->features ? p->feature_names[i] : "share");
    }
    for (size_t i = 0; i < p->limit_count; i++)
        write_text(file, p->limits[i], "", "");
    fputs_unlocked(",status\n", file);
}

static void write_pair(FILE *file, span x, int digits, bool outward) {
    write_number(file, x.lower, digits, outward ? FE_DOWNWARD : FE_TONEAREST);
    write_number(file, x.upper, digits, outward ? FE_UPWARD : FE_TONEAREST);
}

static void write_target(FILE *file, const dinn_prediction *p, size_t at, int digits) {
    double width = span_width(p->bounds[at]);
    write_number(file, p->mid[at], digits, FE_TONEAREST);
    write_pair(file, p->bounds[at], digits, true);
    if (p->band)
        write_pair(file, p->band[at], digits, true);
    if (p->attained)
        write_pair(file, p->attained[at], digits, false);
    for (size_t i = 0; p->mean && i < 2; i++)
        write_number(file, (i ? p->deviation : p->mean)[at], digits, FE_TONEAREST);
    if (!p->shares)
        return;
    for (size_t i = 0; i < p->features; i++)
        write_number(file, p->shares[at * p->features + i], SHARE_DIGITS, FE_TONEAREST);
    write_number(file,
                 isinf(width) ? NAN
                 : width == 0 ? 0
                              : p->parameter_width[at] / width,
                 SHARE_DIGITS, FE_TONEAREST);
}

// The likeliest class, and with a | between them those that cannot be ruled out.
static void write_classes(FILE *file, const dinn_prediction *p, size_t row) {
    size_t likeliest = likeliest_class(p->mid + row * p->targets, p->targets);
    const char *labels[MOST_CLASSES + 1];
    size_t count = 0;
    labels[0] = likeliest < p->targets ? class_label(p->names, p->targets, likeliest) : "";
    write_cell(file, labels, 1, "");
    labels[0] = "";
    for (size_t c = 0; c < p->targets; c++) {
        if (p->possible[row * p->targets + c])
            labels[count++] = class_label(p->names, p->targets, c);
    }
    write_cell(file, labels, count, "|");
}

void prediction_write(FILE *file, const dinn_prediction *p, size_t first,
                      dinn_precision precision) {
    // Enough to tell neighbours apart.
    int digits = precision == DINN_FLOAT32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    flockfile(file);
    if (first == 0)
        write_header(file, p);
    for (size_t row = 0; row < p->rows && !ferror(file); row++) {
        fprintf(file, "%zu", first + row + 1);
        if (p->possible)
            write_classes(file, p, row);
        for (size_t t = 0; t < p->targets; t++)
            write_target(file, p, row * p->targets + t, digits);
        for (size_t i = 0; i < p->limit_count; i++)
            write_text(file, p->verdicts[row * p->limit_count + i], "", "");
        write_text(file, p->status[row], "", "");
        fputc_unlocked('\n', file);
    }
    funlockfile(file);
}
