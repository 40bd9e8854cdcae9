#include "real_network.h"

#include <string.h>

#include "interval/draw.h"

typedef struct {
    number z[MOST_LAYERS][MOST_UNITS], a[MOST_LAYERS + 1][MOST_UNITS];
} trace;

static number activate(const layer *l, number z) { return known(l->activation)->value(z, l->leak); }
static number slope(const layer *l, number z) { return known(l->activation)->slope(z, l->leak); }

static const number *forward(trace *t, const real_network *net, const number *x) {
    const dinn_model *model = net->model;
    for (size_t i = 0; i < model->input.count; i++)
        t->a[0][i] = (x[i] - model->input.shift[i]) / model->input.scale[i];
    for (size_t n = 0; n < model->layer_count; n++) {
        const layer *l = &model->layers[n];
        for (size_t o = 0; o < l->outputs; o++) {
            t->z[n][o] = net->w[l->biases + o];
            for (size_t i = 0; i < l->inputs; i++)
                t->z[n][o] += net->w[l->weights + o * l->inputs + i] * t->a[n][i];
            t->a[n + 1][o] = activate(l, t->z[n][o]);
        }
    }
    return t->a[model->layer_count];
}

void real_predict(number *y, const real_network *net, const number *x) {
    trace t = {0};
    const number *out = forward(&t, net, x);
    for (size_t o = 0; o < net->model->output.count; o++)
        y[o] = out[o] * net->model->output.scale[o] + net->model->output.shift[o];
}

void real_predict_box(real_box *y, const dinn_model *model, const number *w, const real_box *x) {
    real_box a[MOST_LAYERS + 1][MOST_UNITS] = {0};
    const scaling *in = &model->input, *out = &model->output;
    for (size_t i = 0; i < in->count; i++)
        a[0][i] = (real_box){(x[i].lower - in->shift[i]) / in->scale[i],
                             (x[i].upper - in->shift[i]) / in->scale[i]};
    for (size_t n = 0; n < model->layer_count; n++) {
        const layer *l = &model->layers[n];
        for (size_t o = 0; o < l->outputs; o++) {
            real_box z = {w[l->biases + o], w[l->biases + o]};
            for (size_t i = 0; i < l->inputs; i++) {
                number weight = w[l->weights + o * l->inputs + i];
                z.lower += weight * (weight > 0 ? a[n][i].lower : a[n][i].upper);
                z.upper += weight * (weight > 0 ? a[n][i].upper : a[n][i].lower);
            }
            a[n + 1][o] = (real_box){activate(l, z.lower), activate(l, z.upper)};
        }
    }
    for (size_t o = 0; o < out->count; o++)
        y[o] = (real_box){a[model->layer_count][o].lower * out->scale[o] + out->shift[o],
                          a[model->layer_count][o].upper * out->scale[o] + out->shift[o]};
}

static void backward(real_network *net, const trace *t, number delta[MOST_UNITS]) {
    for (size_t n = net->model->layer_count; n-- > 0;) {
        const layer *l = &net->model->layers[n];
        number before[MOST_UNITS] = {0};
        for (size_t o = 0; o < l->outputs; o++) {
            number dz = delta[o] * slope(l, t->z[n][o]);
            net->gradient[l->biases + o] += dz;
            for (size_t i = 0; i < l->inputs; i++) {
                net->gradient[l->weights + o * l->inputs + i] += dz * t->a[n][i];
                before[i] += dz * net->w[l->weights + o * l->inputs + i];
            }
        }
        memcpy(delta, before, sizeof before);
    }
}

number real_loss(real_network *net, size_t batch, const size_t *rows, const number *x,
                 const number *y) {
    const scaling *output = &net->model->output;
    number loss = 0;
    memset(net->gradient, 0, sizeof net->gradient);
    for (size_t b = 0; b < batch; b++) {
        trace t = {0};
        number delta[MOST_UNITS] = {0};
        const number *out = forward(&t, net, x + rows[b] * net->model->input.count);
        for (size_t o = 0; o < output->count; o++) {
            number error =
                out[o] - (y[rows[b] * output->count + o] - output->shift[o]) / output->scale[o];
            loss += error * error / (2 * (number)batch);
            delta[o] = error / (number)batch;
        }
        backward(net, &t, delta);
    }
    return loss;
}

void real_update(real_network *net, const stage_settings *s, number rate,
                 const dinn_interval *given_v) {
    net->steps++;
    for (size_t i = 0; i < net->model->parameter_count; i++) {
        bool is_weight = i < net->model->weight_count;
        number sign = net->w[i] > 0 || (net->w[i] == 0 && draw_below(2)) ? 1 : -1;
        number g =
            fminl(fmaxl(net->gradient[i] + (is_weight ? s->l1 * sign : 0), -s->clip), s->clip);
        number direction = g;
        if (s->optimizer == OPTIMIZER_MOMENTUM) {
            direction = net->m[i] = s->momentum * net->m[i] + g;
        } else if (s->optimizer != OPTIMIZER_SGD) {
            net->m[i] = s->beta1 * net->m[i] + (1 - (number)s->beta1) * g;
            net->v[i] =
                given_v ? given_v[i].lower : s->beta2 * net->v[i] + (1 - (number)s->beta2) * g * g;
            direction = net->m[i] / (1 - powl(s->beta1, net->steps)) /
                        (sqrtl(net->v[i] / (1 - powl(s->beta2, net->steps))) + s->eps);
        }
        net->w[i] -= rate * (direction + (is_weight ? s->l2 * net->w[i] : 0));
    }
}
