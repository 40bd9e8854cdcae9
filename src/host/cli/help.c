// --help and the manual page, from the tables of commands and options.
#include <string.h>

#include "cli/cli.h"

#define PURPOSE "trains neural networks on interval data, and predicts guaranteed bounds"

void print_overview(FILE *to, const command *all) {
    fputs("dinn " PURPOSE ".\n\nUsage: dinn COMMAND [OPTIONS]\n\n", to);
    for (const command *c = all; c->name; c++)
        fprintf(to, "  %-10s%s\n", c->name, c->summary);
    fputs("\n`dinn COMMAND --help` lists a command's options, and `dinn --version` the version.\n",
          to);
}

void print_command_help(const command *c) {
    printf("%s.\n\nUsage: dinn %s %s\n\n", c->summary, c->name, c->usage);
    for (int id = 0; id < OPTION_COUNT; id++) {
        const option_info *o = &option_table[id];
        if (accepts(c, id))
            printf("  --%s %-*s %s\n", o->name, 23 - (int)strlen(o->name), o->value ? o->value : "",
                   o->help);
    }
}

// Left alone, roff would set typographic hyphens and quotes, which a shell does not take.
static void put_literal(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    for (; *text; text++) {
        const char *escaped = *text == '-'    ? "\\-"
                              : *text == '\'' ? "\\(aq"
                              : *text == '`'  ? "\\(ga"
                                              : nullptr;
        fputs(escaped ? escaped : (char[]){*text, '\0'}, stdout);
    }
    fputs(after, stdout);
}

static void describe_command(const command *c) {
    printf(".TP\n\\fBdinn %s\\fR", c->name);
    put_literal(" ", c->usage, "\n");
    put_literal("", c->summary, ".\n");
}

static void describe_option(int id, const command *all) {
    const option_info *o = &option_table[id];
    const char *before = "(";
    put_literal(".TP\n\\fB\\-\\-", o->name, "\\fR");
    put_literal(" \\fI", o->value ? o->value : "", "\\fR\n");
    put_literal("", o->help, "\n.br\n");
    for (const command *c = all; c->name; c++) {
        if (accepts(c, id)) {
            printf("%s%s", before, c->name);
            before = ", ";
        }
    }
    puts(")");
}

void print_manual_page(const command *all) {
    puts(".TH DINN 1 \"\" \"dinn " DINN_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\ndinn \\- " PURPOSE "\n"
         ".SH SYNOPSIS\n\\fBdinn\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
         ".SH DESCRIPTION\n"
         "Inputs, weights, gradients and predictions are intervals, rounded outward. A bound holds "
         "the model's output, and a band is a statistical range for the true value.\n"
         "Results go to standard output, and messages to standard error.\n"
         ".SH COMMANDS");
    for (const command *c = all; c->name; c++)
        describe_command(c);
    puts(".SH OPTIONS\nThe commands that take an option stand below it.");
    for (int id = 0; id < OPTION_COUNT; id++)
        describe_option(id, all);
    put_literal(".SH EXIT STATUS\n",
                ".TP\n0\nDone\n.TP\n1\nFailed\n.TP\n2\nBad usage or input\n"
                ".TP\n3\nTraining blew up, or its bounds are useless; the best model is written\n"
                ".TP\n4\nTraining was stopped by a signal, and can be resumed\n"
                ".SH EXAMPLE\n.nf\n"
                "dinn train --data table.csv --target flow --tolerance 1% --out model.h5\n"
                "dinn predict model.h5 table.csv\n.fi\n",
                ".SH SEE ALSO\nThe whole manual is in share/doc/dinn, below the prefix that dinn "
                "is installed in.\n");
}
