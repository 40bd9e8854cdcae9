#include "fixtures.h"

static void draw_scaling(scaling *s) {

    for (size_t i = 0; i < s->count; i++) {

        s->shift[i] = draw_between(-0.5, 0.5);
        s->scale[i] = draw_between(0.7, 1.5);
    }
}

dinn_model *draw_model(activation_id activation, dinn_precision precision) {
    const size_t sizes[] = {FEATURES, 7, 5, TARGETS};
    dinn_model *model;
    REQUIRE_OK(model_create(&model, sizes, COUNT_OF(sizes), activation, 0.1));
    model->precision = precision;
    for (size_t i = 0; i < model->parameter_count; i++)
        model->parameters[i] = (float)draw_between(-0.6, 0.6);
    draw_scaling(&model->input);
    draw_scaling(&model->output);
    return model;
}

span *draw_columns(size_t count, double radius) {
    span *values = NEW(span, count);
    for (size_t i = 0; i < count; i++)
        values[i] = span_loosen(span_point(draw_between(-2, 2)), 0, draw_between(0, 1) * radius);
    return values;
}

void draw_inside(number *points, const span *boxes, size_t count, bool corner) {
    for (size_t i = 0; i < count; i++) {
        number inside =
            boxes[i].lower + draw_between(0, 1) * ((number)boxes[i].upper - boxes[i].lower);
        points[i] = !corner ? inside : draw_below(2) ? boxes[i].lower : boxes[i].upper;
    }
}
