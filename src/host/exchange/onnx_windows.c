// The attributes of ONNX's convolutions and poolings.
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "exchange/onnx_values.h"

// With one axis, that is the second. `per_axis` lists follow one another. What is absent stays as
// it is.
static dinn_status read_sizes(size_t *sizes, const Onnx__Node *node, const char *name, size_t axes,
                              size_t per_axis) {
    const Onnx__Attribute *a = node_attribute(node, name);
    if (a && a->n_ints != axes * per_axis)
        return BAD_INPUT("its %s do not fit %zu axes", name, axes);
    for (size_t i = 0; a && i < a->n_ints; i++) {
        if (a->ints[i] < 0 || a->ints[i] > MOST_STEM_SIZE)
            return BAD_INPUT("its %s are out of range", name);
        sizes[2 * (i / axes) + 2 - axes + i % axes] = (size_t)a->ints[i];
    }
    return DINN_OK;
}

// To an output of ceil(side / stride). An odd one goes at the end, or for SAME_LOWER at the start.
static dinn_status pad_automatically(stem_layer *l, grid in, const char *rule) {
    if (strcmp(rule, "NOTSET") == 0 || !*rule)
        return DINN_OK;
    if (l->padding[0] || l->padding[1] || l->padding[2] || l->padding[3])
        return BAD_INPUT("it has both auto_pad and pads");
    if (strcmp(rule, "VALID") == 0)
        return DINN_OK;
    bool at_start = strcmp(rule, "SAME_LOWER") == 0;
    if ((!at_start && strcmp(rule, "SAME_UPPER") != 0) || !l->stride[0] || !l->stride[1])
        return BAD_INPUT("its auto_pad or strides are not valid");
    for (size_t i = 0; i < 2; i++) {
        size_t side = i ? in.width : in.height;
        size_t covered = (divide_up(side, l->stride[i]) - 1) * l->stride[i] + l->kernel[i];
        if (covered + 1 < side)
            return BAD_INPUT("its auto_pad asks for negative padding, on which runtimes differ");
        size_t total = size_max(covered, side) - side;
        l->padding[i] = (total + at_start) / 2;
        l->padding[2 + i] = total - l->padding[i];
    }
    return DINN_OK;
}

static dinn_status check_plain(const stem_layer *l, const Onnx__Node *node, size_t axes) {
    size_t dilations[] = {1, 1};
    bool padded = false, ragged = false;
    TRY(read_sizes(dilations, node, "dilations", axes, 1));
    for (size_t i = 0; i < 2; i++) {
        size_t padding = l->padding[i] + l->padding[2 + i];
        padded = padded || padding;
        ragged =
            ragged || ((i ? l->in.width : l->in.height) + padding - l->kernel[i]) % l->stride[i];
    }
    const char *unsupported =
        dilations[0] != 1 || dilations[1] != 1             ? "dilations"
        : node_number(node, "group", 1) != 1               ? "groups"
        : node_number(node, "ceil_mode", 0) != 0 && ragged ? "ceil_mode"
        : l->kind == STEM_AVERAGE_POOL && padded && node_number(node, "count_include_pad", 0) == 0
            ? "an average that leaves its padding out"
            : nullptr;
    return unsupported ? BAD_INPUT("dinn does not support %s", unsupported) : DINN_OK;
}

dinn_status node_window(stem_layer *l, const Onnx__Node *node, const onnx_value *x,
                        const onnx_value *weights) {
    if (x->rank != 3 && x->rank != 4)
        return BAD_INPUT("dinn supports this operator along one axis or two");
    size_t axes = x->rank - 2;
    grid in = {x->dims[1], axes == 2 ? x->dims[2] : 1, x->dims[x->rank - 1]};
    const Onnx__Attribute *rule = node_attribute(node, "auto_pad");
    *l = (stem_layer){weights                        ? STEM_CONV
                      : strstr(node->op_type, "Max") ? STEM_MAX_POOL
                                                     : STEM_AVERAGE_POOL,
                      0,
                      {in.height, in.width},
                      {1, 1}};
    if (weights &&
        (weights->rank != x->rank ||
         weights->dims[1] * (size_t)fmax(node_number(node, "group", 1), 0) != in.channels))
        return BAD_INPUT("its weights do not fit %zu channels", in.channels);
    if (weights) {
        l->units = weights->dims[0];
        l->kernel[0] = axes == 2 ? weights->dims[2] : 1;
        l->kernel[1] = weights->dims[x->rank - 1];
    } else if (!starts_with(node->op_type, "Global") && !node_attribute(node, "kernel_shape")) {
        return BAD_INPUT("it lacks its kernel_shape");
    } else {
        TRY(read_sizes(l->kernel, node, "kernel_shape", axes, 1));
    }
    TRY(read_sizes(l->stride, node, "strides", axes, 1));
    TRY(read_sizes(l->padding, node, "pads", axes, 2));
    TRY(pad_automatically(l, in, rule ? rule->s : ""));
    TRY(stem_layer_fit(l, in));
    return check_plain(l, node, axes);
}
