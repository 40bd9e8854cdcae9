// Reading and writing an element in any tensor form. Include after the primitives.
#ifndef DINN_BACKEND_FORMS_H
#define DINN_BACKEND_FORMS_H

#include "backend/tensor.h"
#include "formulas/interval.h"

#ifdef NORMAL_ONLY
// This device's primitives neither take nor give a subnormal number. It also defines is_subnormal,
// and normal_bound(side, x), which rounds such an x to that side. An element is widened as it is
// read.
FORMULA real flushed(real x) { return choose(is_subnormal(x), lit(0), x); }

FORMULA interval admitted(interval planes, tensor_form form) {
    real second = normal_bound(UP, planes.hi);
    if (form != FORM_BALL)
        return interval_of(normal_bound(DOWN, planes.lo), second);
    real lost = choose(is_subnormal(planes.lo), lit(SMALLEST_NORMAL), lit(0));
    return interval_of(flushed(planes.lo), add(UP, second, lost));
}

#define HAS_ENDS(form) (form != FORM_BALL)
#else
FORMULA real flushed(real x) { return x; }
FORMULA interval admitted(interval planes, tensor_form form) { return planes; }
#define HAS_ENDS(form) (form == FORM_ENDS)
#endif

// `planes` holds an element's two numbers; a real element's are equal.
FORMULA interval planes_as_interval(interval planes, tensor_form form) {
    planes = admitted(planes, form);
    return form == FORM_BALL ? interval_from_ball((ball){planes.lo, planes.hi}) : planes;
}

// For the fast product, whose result is the whole line wherever a midpoint is not finite.
FORMULA ball planes_as_ball(interval planes, tensor_form form) {
    planes = admitted(planes, form);
    if (HAS_ENDS(form))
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
