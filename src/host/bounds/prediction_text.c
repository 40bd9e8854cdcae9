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
            fputc('"', file);
        fputc(*text, file);
    }
}

// A cell of three parts, quoted only if it must be. An apostrophe keeps a spreadsheet from running
// a name as a formula.
static void write_text(FILE *file, const char *text, const char *joint, const char *more) {
    const char *special = ",;\"\t\r\n",
               *quote = strpbrk(text, special) || strpbrk(more, special) ? "\"" : "";
    fprintf(file, ",%s%s", quote, *text && strchr("=+-@\t\r", *text) ? "'" : "");
    write_quoted(file, text);
    fputs(joint, file);
    write_quoted(file, more);
    fputs(quote, file);
}

static void write_number(FILE *file, double value, int digits, int rounding) {
    char text[DECIMAL_TEXT_SIZE] = "";
    if (!isnan(value))
        decimal_write(text, value, digits, rounding);
    fputc(',', file);
    fputs(text, file);
}

static void write_header(FILE *file, const dinn_prediction *p) {
    const struct {
        const char *joint;
        const void *values;
    } pairs[] = {{"_", p->bounds}, {"_band_", p->band}, {"_attained_", p->attained}};
    fputs("row", file);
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
    fputs(",status\n", file);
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

void prediction_write(FILE *file, const dinn_prediction *p, size_t first,
                      dinn_precision precision) {
    // Enough to tell neighbours apart.
    int digits = precision == DINN_FLOAT32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    if (first == 0)
        write_header(file, p);
    for (size_t row = 0; row < p->rows && !ferror(file); row++) {
        fprintf(file, "%zu", first + row + 1);
        for (size_t t = 0; t < p->targets; t++)
            write_target(file, p, row * p->targets + t, digits);
        for (size_t i = 0; i < p->limit_count; i++)
            write_text(file, p->verdicts[row * p->limit_count + i], "", "");
        write_text(file, p->status[row], "", "");
        fputc('\n', file);
    }
}
