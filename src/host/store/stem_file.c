#include "store/stem_file.h"

// One list serves both directions.
typedef struct {
    h5_file *file;
    const char *group;
    bool writes;
} mover;

static void move_count(mover m, const char *name, size_t *count) {
    if (m.writes)
        h5_write_number(m.file, m.group, name, H5T_STD_I64LE, (double)*count);
    else
        *count = h5_read_count(m.file, m.group, name);
}

static grid move_grid(mover m, grid shape) {
    move_count(m, "channels", &shape.channels);
    move_count(m, "height", &shape.height);
    move_count(m, "width", &shape.width);
    return shape;
}

void write_grid(h5_file *file, const char *group, grid shape) {
    move_grid((mover){file, group, true}, shape);
}

grid read_grid(h5_file *file, const char *group) {
    return move_grid((mover){file, group}, (grid){0});
}

static void move_layer(mover m, stem_layer *l) {
    static const char *const names[] = {"kernel_height", "kernel_width",  "stride_down",
                                        "stride_across", "padding_above", "padding_left",
                                        "padding_below", "padding_right"};
    size_t every_step = l->every_step;
    if (!is_pooling(l->kind))
        move_count(m, l->kind == STEM_CONV ? "filters" : "units", &l->units);
    if (is_recurrent(l->kind))
        move_count(m, "every_step", &every_step);
    l->every_step = every_step;
    for (size_t i = 0; !is_recurrent(l->kind) && i < COUNT_OF(names); i++)
        move_count(m, names[i],
                   i < 2   ? &l->kernel[i]
                   : i < 4 ? &l->stride[i - 2]
                           : &l->padding[i - 4]);
}

void write_stem_layer(h5_file *file, const char *group, stem_layer l) {
    move_layer((mover){file, group, true}, &l);
}

void read_stem_layer(stem_layer *l, h5_file *file, const char *group) {
    move_layer((mover){file, group}, l);
}
