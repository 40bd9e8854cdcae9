// The search for one end of a bound: the largest value of an objective over a box. The box is cut
// into pieces, and the piece with the highest bound is cut again. No arithmetic of the network is
// done here.
#ifndef DINN_BOUNDS_SEARCH_H
#define DINN_BOUNDS_SEARCH_H

#include "base/arena.h"
#include "interval/span.h"

// Over `box`, the objective is at most `upper`, and at most `constant` + slopes * x.
typedef struct {
    double upper, constant;
    double *slopes;
    span *box;
} piece;

typedef struct {
    size_t inputs;
    const double *influence; // how much each input bends the network; 0 for one that is never cut
    piece *pieces;
    size_t count;
    double settled; // bounds the objective over all that has been dropped
} search;

dinn_status search_open(search *s, arena *memory, size_t inputs, const double *influence,
                        size_t capacity);
void search_restart(search *s);
// Copies a piece that has been bounded. There must be room.
void search_add(search *s, piece bounded);
// The bound on the objective, when no piece is away being bounded.
double search_upper(const search *s);

// Drops from the box what the piece's linear bound shows to lie below `enough`. Returns the bound
// over what is left.
double search_clip(search *s, const piece *p, span *box, double enough);
// Takes the highest piece, drops what lies below `enough`, and cuts the rest in two. Writes the
// halves that are still above it to `boxes`, with their bounds so far, and returns how many.
// Returns -1 if no piece is above `enough`.
int search_cut(span *boxes, double *uppers, search *s, double enough);

#endif
