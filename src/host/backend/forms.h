// Reading and writing an element in any tensor form. Include after the primitives.
#ifndef DINN_BACKEND_FORMS_H
#define DINN_BACKEND_FORMS_H

#include "backend/tensor.h"
#include "formulas/interval.h"

// `planes` holds an element's two numbers; a real element's are equal.
FORMULA interval planes_as_interval(interval planes, tensor_form form) {
    return form == FORM_BALL ? interval_from_ball((ball){planes.lo, planes.hi}) : planes;
}

// For the fast product, whose result is the whole line wherever a midpoint is not finite.
FORMULA ball planes_as_ball(interval planes, tensor_form form) {
    if (form == FORM_ENDS)
        return ball_around(planes);
    return (ball){planes.lo, form == FORM_BALL ? planes.hi : lit(0)};
}

FORMULA interval interval_as_planes(interval x, tensor_form form) {
    if (form != FORM_BALL)
        return x;
    ball b = ball_from_interval(x);
    return interval_of(b.mid, b.rad);
}

#endif
