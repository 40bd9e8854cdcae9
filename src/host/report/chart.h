// A figure as SVG: a title, two axes, marks in the axes' units, and a key below.
#ifndef DINN_REPORT_CHART_H
#define DINN_REPORT_CHART_H

#include "interval/span.h"
#include "report/markup.h"

// A page that is being written. The first failure sticks.
typedef struct {
    FILE *file;
    const char *folder; // that also gets each figure; or NULL
    dinn_status status;
} page;

typedef struct {
    const char *label;
    span range; // of the values; it is widened a little
    bool logarithmic, percent, whole;
    bool unmarked; // the caller writes the ticks
} chart_axis;

#define EMPTY_RANGE ((span){INFINITY, -INFINITY})
// Passes over a value that is not finite.
static inline span range_with(span range, double x) {
    return isfinite(x) ? span_hull(range, span_point(x)) : range;
}

typedef enum { MARK_LINE, MARK_DASHES, MARK_AREA, MARK_DOT, MARK_CROSS } mark;

typedef struct {
    page *p;
    chart_axis x, y;
    double left, bottom; // of the frame, in pixels
    double key_x, key_y;
    bool drawing; // whether the path has a last point
    FILE *body;
    char *text;
    size_t size;
} chart;

// False, with the page's status set, if memory is short. Margins and the frame's height are in
// pixels. `c` must not move.
bool chart_begin(chart *c, page *p, chart_axis x, chart_axis y, double margin, double height);
// Puts it on the page, with a link that saves it as NAME.svg. `subject` ends the title.
void chart_end(chart *c, const char *name, const char *title, const char *subject);

const char *chart_colour(size_t index);

// What lies beyond the frame is drawn at its edge, and NaN is left out.
void chart_point(const chart *c, mark m, const char *colour, double x, double y);
void chart_box(const chart *c, const char *colour, span x, span y);
// A line or a pale area, point by point. NaN breaks it.
void chart_path_begin(chart *c, mark m, const char *colour);
void chart_path_to(chart *c, double x, double y);
void chart_path_end(const chart *c);

// Below the frame, to its left, above it with a line across it, and to the right of a point.
typedef enum { LABEL_BELOW, LABEL_LEFT, LABEL_ABOVE, LABEL_BESIDE } label_place;
void chart_label(const chart *c, label_place place, double x, double y, const char *text);
void chart_key(chart *c, mark m, const char *colour, const char *text);

// About what a label takes, in pixels.
double chart_label_width(const char *text);

#endif
