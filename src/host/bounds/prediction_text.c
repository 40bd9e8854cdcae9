// A prediction as comma-separated text.
#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "bounds/predict.h"
#include "interval/decimal.h"

// Quoted only if it must be. An apostrophe keeps a spreadsheet from running a name as a formula.
static void write_text(FILE *file, const char *text, const char *suffix) {
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    fprintf(file, ",%s%s", quote, *text && strchr("=+-@\t\r", *text) ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fprintf(file, "%s%s", suffix, quote);
}

static void write_number(FILE *file, double value, int digits, int rounding) {
    char text[DECIMAL_TEXT_SIZE] = "";
    if (!isnan(value))
        decimal_write(text, value, digits, rounding);
    fputc(',', file);
    fputs(text, file);
}

static void write_rows(FILE *file, const void *content) {
    const prediction_store *store = content;
    const dinn_prediction *p = &store->shown;
    fputs("row", file);
    for (size_t t = 0; t < p->targets; t++) {
        write_text(file, p->names[t], "_mid");
        write_text(file, p->names[t], "_lower");
        write_text(file, p->names[t], "_upper");
    }
    fputs(",status\n", file);
    for (size_t row = 0; row < p->rows && !ferror(file); row++) {
        fprintf(file, "%zu", row + 1);
        for (size_t at = row * p->targets; at < (row + 1) * p->targets; at++) {
            write_number(file, p->mid[at], store->digits, FE_TONEAREST);
            write_number(file, p->bounds[at].lower, store->digits, FE_DOWNWARD);
            write_number(file, p->bounds[at].upper, store->digits, FE_UPWARD);
        }
        write_text(file, p->status[row], "");
        fputc('\n', file);
    }
}

dinn_status prediction_save(const dinn_prediction *prediction, const char *path) {
    return file_replace(path, write_rows, prediction);
}
