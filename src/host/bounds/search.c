#include "bounds/search.h"

#include <string.h>

dinn_status search_open(search *s, arena *memory, size_t inputs, const double *influence,
                        size_t capacity) {
    *s = (search){inputs, influence};
    double *slopes;
    span *boxes;
    TAKE(memory, s->pieces, capacity);
    TAKE(memory, slopes, capacity * inputs);
    TAKE(memory, boxes, capacity * inputs);
    for (size_t i = 0; i < capacity; i++)
        s->pieces[i] = (piece){.slopes = slopes + i * inputs, .box = boxes + i * inputs};
    return DINN_OK;
}

void search_restart(search *s) {
    s->count = 0;
    s->settled = -INFINITY;
}

// The pieces form a heap, with the highest first.
static void swap(piece *a, piece *b) {
    piece kept = *a;
    *a = *b;
    *b = kept;
}

void search_add(search *s, piece bounded) {
    piece *heap = s->pieces, *p = &heap[s->count];
    p->upper = bounded.upper;
    p->constant = bounded.constant;
    memcpy(p->slopes, bounded.slopes, s->inputs * sizeof *p->slopes);
    memcpy(p->box, bounded.box, s->inputs * sizeof *p->box);
    for (size_t at = s->count++; at > 0 && heap[at].upper > heap[(at - 1) / 2].upper;
         at = (at - 1) / 2)
        swap(&heap[at], &heap[(at - 1) / 2]);
}

// It stays just past the heap until the next is added.
static piece *take_highest(search *s) {
    piece *heap = s->pieces;
    swap(heap, &heap[--s->count]);
    for (size_t at = 0, child; (child = 2 * at + 1) < s->count; at = child) {
        child += child + 1 < s->count && heap[child + 1].upper > heap[child].upper;
        if (heap[child].upper <= heap[at].upper)
            break;
        swap(&heap[at], &heap[child]);
    }
    return &heap[s->count];
}

double search_upper(const search *s) {
    return fmax(s->settled, s->count ? s->pieces->upper : -INFINITY);
}

static double linear_upper(const search *s, const piece *p, const span *box) {
    span sum = {-INFINITY, p->constant};
    for (size_t i = 0; i < s->inputs; i++)
        sum = span_add(sum, span_mul(span_point(p->slopes[i]), box[i]));
    return sum.upper;
}

// The linear bound is highest at a corner. Further from it along one input than the bound's excess
// over `enough` allows, the objective is below `enough`.
double search_clip(search *s, const piece *p, span *box, double enough) {
    double linear = linear_upper(s, p, box), upper = fmin(p->upper, linear);
    if (upper <= enough || isinf(linear))
        return upper;
    span excess = span_sub(span_point(linear), span_point(enough));
    for (size_t i = 0; i < s->inputs; i++) {
        if (p->slopes[i] == 0 || s->influence[i] == 0)
            continue;
        span reach = span_div(excess, span_point(p->slopes[i]));
        span corner = span_point(p->slopes[i] > 0 ? box[i].upper : box[i].lower);
        span kept = span_meet(box[i], span_hull(corner, span_sub(corner, reach)));
        if (kept.lower != box[i].lower || kept.upper != box[i].upper)
            s->settled = fmax(s->settled, enough);
        box[i] = kept;
    }
    return upper;
}

// Halving an input shrinks the relaxations in proportion to its influence, and lowers one half's
// bound in proportion to its slope. Returns s->inputs if none can be halved.
static size_t input_to_halve(const search *s, const piece *p) {
    double influences = 0, slopes = 0, most = 0;
    size_t chosen = s->inputs;
    for (size_t i = 0; i < s->inputs; i++) {
        influences += s->influence[i];
        slopes += fabs(p->slopes[i]);
    }
    for (size_t i = 0; i < s->inputs; i++) {
        double middle = span_middle(p->box[i]);
        double score = span_width(p->box[i]) * (s->influence[i] / influences +
                                                (slopes > 0 ? fabs(p->slopes[i]) / slopes : 0));
        if (s->influence[i] > 0 && p->box[i].lower < middle && middle < p->box[i].upper &&
            isfinite(score) && score > most) {
            most = score;
            chosen = i;
        }
    }
    return chosen;
}

int search_cut(span *boxes, double *uppers, search *s, double enough) {
    if (s->count == 0 || s->pieces->upper <= fmax(enough, s->settled))
        return -1;
    piece *p = take_highest(s);
    p->upper = search_clip(s, p, p->box, enough);
    size_t input = input_to_halve(s, p);
    if (input == s->inputs) {
        s->settled = fmax(s->settled, p->upper);
        return 0;
    }
    int count = 0;
    for (int side = 0; side < 2; side++) {
        span *half = memcpy(boxes + (size_t)count * s->inputs, p->box, s->inputs * sizeof *half);
        *(side ? &half[input].lower : &half[input].upper) = span_middle(p->box[input]);
        uppers[count] = search_clip(s, p, half, enough);
        if (uppers[count] > enough)
            count++;
        else
            s->settled = fmax(s->settled, uppers[count]);
    }
    return count;
}
