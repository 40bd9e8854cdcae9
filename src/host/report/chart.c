#include "report/chart.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/util.h"

enum {
    WIDTH = 900,
    RIGHT = WIDTH - 24,
    TOP = 52,
    KEY_LINE = 20,
    LONGEST_LABEL = 44,
    LONGEST_TITLE = 96,
    MOST_TICKS = 12
};
constexpr double CHARACTER_WIDTH = 7.6;
constexpr double LARGEST_DRAWN = 1e100;

// Okabe and Ito's, which colour-blind readers can tell apart, and then three more.
const char *chart_colour(size_t index) {
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
                                          "#56b4e9", "#332288", "#882255", "#777777"};
    return colours[index % COUNT_OF(colours)];
}

double chart_label_width(const char *text) {
    return CHARACTER_WIDTH * (double)size_min(text_characters(text), LONGEST_LABEL + 1);
}

static double share_of(const chart_axis *a, double value) {
    double x = span_clamp(value, a->range);
    return a->logarithmic ? log(x / a->range.lower) / log(a->range.upper / a->range.lower)
                          : (x - a->range.lower) / span_width(a->range);
}

static double across(const chart *c, double x) {
    return c->left + share_of(&c->x, x) * (RIGHT - c->left);
}
static double down(const chart *c, double y) {
    return c->bottom - share_of(&c->y, y) * (c->bottom - TOP);
}

// A logarithmic axis of under a decade is no better than a plain one.
static chart_axis fitted(chart_axis a) {
    span r = a.range.lower <= a.range.upper ? a.range : (span){0, 1};
    r = (span){span_clamp(r.lower, (span){-LARGEST_DRAWN, LARGEST_DRAWN}),
               span_clamp(r.upper, (span){-LARGEST_DRAWN, LARGEST_DRAWN})};
    a.logarithmic = a.logarithmic && r.lower > 1 / LARGEST_DRAWN && r.upper > 10 * r.lower;
    double more = a.unmarked ? 0 : 0.03 * span_width(r);
    if (span_width(r) <= 1e-9 * span_magnitude(r) + 1 / LARGEST_DRAWN)
        more = span_magnitude(r) > 1 / LARGEST_DRAWN ? span_magnitude(r) / 2 : 1;
    double times = a.logarithmic ? pow(r.upper / r.lower, 0.03) : 1;
    a.range = a.logarithmic
                  ? (span){r.lower / times, r.upper * times}
                  : (span){r.lower < 0 ? r.lower - more : fmax(r.lower - more, 0), r.upper + more};
    return a;
}

static size_t find_ticks(double ticks[MOST_TICKS], const chart_axis *a) {
    size_t count = 0;
    if (a->logarithmic) {
        double decades = log10(a->range.upper / a->range.lower);
        int stride = (int)ceil(decades / 8), first = (int)floor(log10(a->range.lower));
        for (int i = 0; i < 3 * MOST_TICKS && count < MOST_TICKS; i++) {
            int power = first + i / 3 * stride;
            double x = (double[]){1, 2, 5}[i % 3] * pow(10, power);
            if (a->range.lower <= x && x <= a->range.upper && (i % 3 == 0 || decades < 3))
                ticks[count++] = x;
        }
        return count;
    }
    double least = fmax(span_width(a->range) / 8, a->whole), step = pow(10, floor(log10(least)));
    step *= least > 5 * step ? 10 : least > 2 * step ? 5 : least > step ? 2 : 1;
    for (double first = ceil(a->range.lower / step);
         count < MOST_TICKS && (first + (double)count) * step <= a->range.upper; count++)
        ticks[count] = (first + (double)count) * step + 0.0;
    return count;
}

static void draw_ticks(const chart *c, const chart_axis *a, label_place place) {
    double ticks[MOST_TICKS];
    for (size_t i = 0, count = a->unmarked ? 0 : find_ticks(ticks, a); i < count; i++) {
        char text[32];
        snprintf(text, sizeof text, a->percent ? "%.10g%%" : "%.10g",
                 (a->percent ? 100 : 1) * ticks[i]);
        if (place == LABEL_LEFT)
            fprintf(c->body, "<path d='M%.1f %.1fH%d' stroke='#e8e8e8'/>", c->left,
                    down(c, ticks[i]), RIGHT);
        chart_label(c, place, ticks[i], ticks[i], text);
    }
}

// A text that is cut short keeps all of itself for a pointer that rests on it.
static void draw_text(FILE *to, double x, double y, const char *attributes, const char *text,
                      size_t most) {
    int bytes = text_bytes(text, most);
    fprintf(to, "<text transform='translate(%.1f %.1f)%s>", x, y, attributes);
    put_text(to, "%.*s%s", bytes, text, text[bytes] ? "…" : "");
    if (text[bytes])
        put_element(to, "title", "%s", text);
    fputs("</text>\n", to);
}

bool chart_begin(chart *c, page *p, chart_axis x, chart_axis y, double margin, double height) {
    *c = (chart){p, fitted(x), fitted(y), margin, TOP + height, margin, TOP + height + 64};
    if (p->status == DINN_OK && !(c->body = open_memstream(&c->text, &c->size)))
        p->status = OUT_OF_MEMORY();
    if (p->status != DINN_OK)
        return false;
    draw_ticks(c, &c->x, LABEL_BELOW);
    draw_ticks(c, &c->y, LABEL_LEFT);
    fprintf(c->body, "<path d='M%.1f %dV%.1fH%d' fill='none' stroke='#555'/>\n", c->left, TOP,
            c->bottom, RIGHT);
    draw_text(c->body, (c->left + RIGHT) / 2, c->bottom + 38, "' text-anchor='middle'", x.label,
              LONGEST_TITLE);
    draw_text(c->body, 16, TOP + height / 2, " rotate(-90)' text-anchor='middle'", y.label,
              LONGEST_LABEL);
    return true;
}

void chart_label(const chart *c, label_place place, double x, double y, const char *text) {
    if (place == LABEL_BELOW) {
        fprintf(c->body, "<path d='M%.1f %.1fv4' stroke='#555'/>", across(c, x), c->bottom);
        draw_text(c->body, across(c, x), c->bottom + 18, "' text-anchor='middle'", text,
                  LONGEST_LABEL);
    } else if (place == LABEL_LEFT) {
        draw_text(c->body, c->left - 6, down(c, y) + 4, "' text-anchor='end'", text, LONGEST_LABEL);
    } else if (place == LABEL_ABOVE) {
        fprintf(c->body, "<path d='M%.1f %dV%.1f' stroke='#bbb'/>", across(c, x), TOP - 14,
                c->bottom);
        draw_text(c->body, across(c, x) + 4, TOP - 5, "' fill='#555'", text, LONGEST_LABEL);
    } else {
        draw_text(c->body, across(c, x) + 5, down(c, y) + 4, "' fill='#555'", text, LONGEST_LABEL);
    }
}

static void draw_point(FILE *to, mark m, const char *colour, double x, double y) {
    if (m == MARK_CROSS)
        fprintf(to, "<path d='M%.1f %.1fl10 10m0 -10l-10 10' stroke='%s' stroke-width='2.5'/>",
                x - 5, y - 5, colour);
    else
        fprintf(to, "<circle cx='%.1f' cy='%.1f' r='2.1' fill='%s'/>", x, y, colour);
}

void chart_point(const chart *c, mark m, const char *colour, double x, double y) {
    if (!isnan(x) && !isnan(y))
        draw_point(c->body, m, colour, across(c, x), down(c, y));
}

// However narrow it is, it shows.
void chart_box(const chart *c, const char *colour, span x, span y) {
    if (!(x.lower <= x.upper && y.lower <= y.upper))
        return;
    double height = down(c, y.lower) - down(c, y.upper), more = fmax(1.2 - height, 0);
    fprintf(c->body,
            "<rect x='%.2f' y='%.1f' width='%.2f' height='%.1f' fill='%s' "
            "shape-rendering='crispEdges'/>",
            across(c, x.lower), down(c, y.upper) - more / 2,
            across(c, x.upper) - across(c, x.lower), height + more, colour);
}

void chart_path_begin(chart *c, mark m, const char *colour) {
    if (m == MARK_AREA)
        fprintf(c->body, "<path fill='%s' fill-opacity='0.1' d='", colour);
    else
        fprintf(c->body,
                "<path fill='none' stroke='%s' stroke-width='1.7' stroke-linejoin='round'%s d='",
                colour, m == MARK_DASHES ? " stroke-dasharray='5 4'" : "");
    c->drawing = false;
}

void chart_path_to(chart *c, double x, double y) {
    bool there = !isnan(x) && !isnan(y);
    if (there)
        fprintf(c->body, "%c%.1f %.1f", c->drawing ? 'L' : 'M', across(c, x), down(c, y));
    c->drawing = there;
}

void chart_path_end(const chart *c) { fputs("'/>\n", c->body); }

void chart_key(chart *c, mark m, const char *colour, const char *text) {
    double width = 54 + chart_label_width(text);
    if (c->key_x > c->left && c->key_x + width > WIDTH) {
        c->key_x = c->left;
        c->key_y += KEY_LINE;
    }
    if (m >= MARK_DOT) {
        draw_point(c->body, m, colour, c->key_x + 11, c->key_y - 4);
    } else {
        fprintf(c->body, "<path d='M%.1f %.1fh22' stroke='%s' stroke-width='%d'%s/>", c->key_x,
                c->key_y - 4, colour, m == MARK_AREA ? 11 : 2,
                m == MARK_DASHES ? " stroke-dasharray='5 4'" : "");
    }
    draw_text(c->body, c->key_x + 28, c->key_y, "'", text, LONGEST_LABEL);
    c->key_x += width;
}

static void write_figure(FILE *to, const chart *c, const char *title) {
    double height = c->key_y + (c->key_x > c->left ? 14 : -12);
    fprintf(
        to,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%.0f' viewBox='0 0 %d %.0f' "
        "role='img' font-family='Helvetica, Arial, sans-serif' font-size='13' fill='#222'>\n",
        WIDTH, height, WIDTH, height);
    put_element(to, "title", "%s", title);
    fputs("<rect width='100%' height='100%' fill='#fff'/>\n", to);
    draw_text(to, 16, 22, "' font-size='15' font-weight='bold'", title, LONGEST_TITLE);
    fprintf(to, "%s</svg>\n", c->text);
}

static dinn_status save_figure(const char *svg, const char *folder, const char *name) {
    SCRATCH(memory);
    const char *path;
    output o;
    KEEP(path, arena_print(&memory, "%s/%s.svg", folder, name));
    TRY(output_open(&o, path, false));
    fputs(svg, o.file);
    return output_close(&o, DINN_OK);
}

static dinn_status place_figure(const chart *c, char **svg, const char *name, const char *title,
                                const char *subject) {
    SCRATCH(memory);
    FILE *whole, *to = c->p->file;
    size_t size;
    KEEP(title, arena_print(&memory, "%s%s", title, subject));
    KEEP(whole, open_memstream(svg, &size));
    write_figure(whole, c, title);
    if (fclose(whole) != 0)
        return OUT_OF_MEMORY();
    fprintf(to, "<figure id='%s'>%s<a download='%s.svg' href='data:image/svg+xml;charset=utf-8,",
            name, *svg, name);
    for (const unsigned char *byte = (unsigned char *)*svg; *byte; byte++)
        fprintf(to, isalnum(*byte) || strchr("-./=", *byte) ? "%c" : "%%%02X", *byte);
    fputs("'>Save as SVG</a></figure>\n", to);
    return c->p->folder ? save_figure(*svg, c->p->folder, name) : DINN_OK;
}

void chart_end(chart *c, const char *name, const char *title, const char *subject) {
    char *svg = nullptr;
    c->p->status =
        fclose(c->body) != 0 ? OUT_OF_MEMORY() : place_figure(c, &svg, name, title, subject);
    free(svg);
    free(c->text);
}
