// A VNN-LIB property: the unsafe set, as cases that are each a box of inputs and some linear
// conditions on the outputs.
#ifndef DINN_VERIFY_PROPERTY_H
#define DINN_VERIFY_PROPERTY_H

#include "base/arena.h"
#include "interval/span.h"

typedef struct {
    size_t variable; // the inputs count first
    span factor;
} linear_term;

// The terms and the constant add up to at least 0, or to more.
typedef struct {
    size_t count;
    linear_term *terms;
    span constant;
    bool strict;
    const char
        *limit; // if it compares a bare variable with a number, that number's text; otherwise NULL
} inequality;

// Cases share their tails.
typedef struct conjunct {
    const inequality *own;
    const struct conjunct *rest;
} conjunct;

typedef struct {
    const char *path;
    size_t inputs, outputs, case_count;
    const conjunct **cases;
} property;

dinn_status property_read(property *p, arena *memory, const char *path, size_t inputs,
                          size_t outputs);

typedef struct {
    span *box; // holds every input of the case
    span
        *inner; // and only such inputs; its ends are reversed where no float64 is surely among them
    bool *fixed; // whether such an input is one number, which the box holds
    bool is_empty;
    size_t count; // of the conditions on the outputs
    const inequality **conditions;
} unsafe_case;

dinn_status property_case(unsafe_case *c, arena *memory, const property *p, size_t index);

#endif
