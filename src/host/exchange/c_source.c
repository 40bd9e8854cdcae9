// A model as one C file: its own constants, controller.h, and its tables.
#include <ctype.h>

#include "base/util.h"
#include "exchange/exchange.h"
#include "interval/format.h"
#include "model/allowance.h"

static const char controller_text[] = {
#embed "controller.h" suffix(, 0)
};

enum { NUMBERS_IN_A_LINE = 4 };

// In a line comment, where a name must not end the line or join it to the next.
static void write_names(FILE *file, const char *title, const scaling *columns) {
    fprintf(file, "//\n// %s:\n", title);
    for (size_t i = 0; i < columns->count; i++) {
        fprintf(file, "//   %zu \"", i);
        for (const char *c = columns->names[i]; *c; c++)
            fputc(iscntrl((unsigned char)*c) ? ' ' : *c, file);
        fputs("\"\n", file);
    }
}

static void write_signature(FILE *file, const dinn_model *model, const char *name,
                            const char *start) {
    size_t inputs = model->input.count, outputs = model->output.count;
    fprintf(file,
            "%sint %s_bounds(double lower[%zu], double upper[%zu], const double input_lower[%zu], "
            "const double input_upper[%zu])",
            start, name, outputs, outputs, inputs, inputs);
}

static bool fits_float(const dinn_model *model) {
    bool fits = true;
    for (size_t i = 0; fits && i < 2 * model->parameter_count; i++)
        fits = (float)model->parameters[i] == model->parameters[i];
    return fits;
}

// Rounding a sum of terms this large, or doubling it, cannot overflow.
static void write_head(FILE *file, const dinn_model *model, const char *name) {
    number_format f = number_formats[model->precision];
    size_t widest = size_max(model_widest_layer(model), model->input.count);
    fputs("// Guaranteed bounds on a network's outputs. Made by dinn " DINN_VERSION "; C99.\n//\n",
          file);
    write_signature(file, model, name, "//   ");
    fprintf(file,
            ";\n//\n// If it returns 1, the network's outputs lie from lower to upper for every "
            "input from input_lower to input_upper.\n"
            "// If it returns 0, an input was NaN, reversed or too large, and there are no "
            "bounds.\n// It takes about %zu bytes of stack, and no other memory.\n",
            32 * widest + 256);
    write_names(file, "Inputs", &model->input);
    write_names(file, model->classifies ? "Outputs, as logits and not probabilities" : "Outputs",
                &model->output);
    fprintf(file,
            "\ntypedef %s weight;\n#define WIDEST %zu\n// Of the model's precision.\n#define "
            "ROUNDOFF %a\n#define SMALLEST %a\n#define LARGEST %a\n\n",
            fits_float(model) ? "float" : "double", widest, f.roundoff, f.normal,
            ldexp(1, f.largest_exponent - 3));
}

// False if they are all 0, and it has written nothing.
static bool write_weights(FILE *file, const char *name, size_t index, const layer *l,
                          const double *values, bool always) {
    size_t across = l->inputs + 1, count = l->outputs * across;
    for (size_t i = 0; i < count && !always; i++)
        always = values[i < l->outputs ? l->biases + i : l->weights + i - l->outputs] != 0;
    if (!always)
        return false;
    fprintf(file, "\nstatic const weight %s_%zu[] = {", name, index);
    for (size_t i = 0; i < count; i++)
        fprintf(
            file, "%s%a,", i % NUMBERS_IN_A_LINE ? " " : "\n    ",
            values[i % across < l->inputs ? l->weights + i - i / across : l->biases + i / across]);
    fputs("\n};\n", file);
    return true;
}

// The allowance is a prediction's. Our own sums, radii and their use err by under 4n + 32 roundings
// of 2^-52 more.
static void write_layer(FILE *file, const dinn_model *model, size_t index, bool has_radii) {
    const layer *l = &model->layers[index];
    number_format f = number_formats[model->precision];
    activation_info info = activations[l->activation];
    double n = (double)l->inputs, own = (4 * n + 32) * DBL_EPSILON;
    double error =
        span_loosen(span_point(rounding_growth(l->inputs + 1, f.roundoff)), own, own).upper;
    fprintf(file, "    {%zu, %zu, midpoints_%zu, ", l->inputs, l->outputs, index);
    fprintf(file, has_radii ? "radii_%zu" : "0", index);
    fprintf(file, ", is_%s, %a, %a, %a, %a, %a},\n", activation_names[l->activation],
            l->activation == ACTIVATION_LEAKY_RELU ? l->leak : 0, error, 16 * n * f.normal,
            info.relative_error * f.roundoff, fmax(info.absolute_error * f.roundoff, f.normal));
}

static void write_scalings(FILE *file, const dinn_model *model, const scaling *s) {
    number_format f = number_formats[model->precision];
    for (size_t i = 0; i < s->count; i++) {
        span shift = span_loosen(span_point(s->shift[i]), f.roundoff, f.normal),
             scale = span_loosen(span_point(s->scale[i]), f.roundoff, f.normal);
        span parts[] = {{0, 0}, scale, shift};
        if (s == &model->input) {
            parts[0] = span_negated(shift);
            parts[1] = span_div(span_point(1), scale);
            parts[2] = span_point(0);
        }
        for (size_t p = 0; p < COUNT_OF(parts); p++)
            fprintf(file, "%s{%a, %a}", p ? ", " : "    {", parts[p].lower, parts[p].upper);
        fputs("},\n", file);
    }
}

static dinn_status check_range(const dinn_model *model) {
    number_format f = number_formats[model->precision];
    bool fits = rounding_growth(size_max(model_widest_layer(model), model->input.count) + 1,
                                f.roundoff) < 1;
    for (size_t i = 0; i < model->parameter_count; i++)
        fits = fits && isfinite(model->parameters[model->parameter_count + i]);
    for (const scaling *s = &model->input; s; s = s == &model->input ? &model->output : nullptr) {
        for (size_t i = 0; i < s->count; i++)
            fits = fits && fabs(s->scale[i]) > 4 * f.normal &&
                   fmax(fabs(s->scale[i]), fabs(s->shift[i])) < f.largest / 4;
    }
    return fits ? DINN_OK
                : BAD_INPUT("its bounds would always be infinite: a weight is unbounded, or a "
                            "scale is beyond its precision");
}

// controller.h has its own formulas, which need no directed rounding.
static dinn_status check_activation(activation_id id) {
    return id == ACTIVATION_IDENTITY || id == ACTIVATION_RELU || id == ACTIVATION_LEAKY_RELU ||
                   id == ACTIVATION_TANH || id == ACTIVATION_SIGMOID
               ? DINN_OK
               : BAD_INPUT("exported C does not have the activation %s", activation_names[id]);
}

dinn_status c_source_write(FILE *file, const dinn_model *model, const char *name) {
    SCRATCH(memory);
    bool *has_radii;
    TAKE(&memory, has_radii, model->layer_count);
    TRY(check_range(model));
    for (size_t i = 0; i < model->layer_count; i++)
        TRY(check_activation(model->layers[i].activation));
    write_head(file, model, name);
    fputs(controller_text, file);
    for (size_t i = 0; i < model->layer_count; i++) {
        write_weights(file, "midpoints", i, &model->layers[i], model->parameters, true);
        has_radii[i] = write_weights(file, "radii", i, &model->layers[i],
                                     model->parameters + model->parameter_count, false);
    }
    fputs("\nstatic const layer all_layers[] = {\n", file);
    for (size_t i = 0; i < model->layer_count; i++)
        write_layer(file, model, i, has_radii[i]);
    fputs("};\n\nstatic const scaling all_scalings[] = {\n", file);
    write_scalings(file, model, &model->input);
    write_scalings(file, model, &model->output);
    fputs("};\n", file);
    write_signature(file, model, name, "\n");
    fprintf(file,
            " {\n    return bound(lower, upper, input_lower, input_upper, all_scalings, "
            "all_layers, %zu);\n}\n",
            model->layer_count);
    return DINN_OK;
}
