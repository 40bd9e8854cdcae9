// A piece of a case's box is safe once any one margin is below 0 all over it. The pieces that are
// left are cut as `tight` cuts them, and the corners that their bounds point to are tried as
// counterexamples.
#include "verify/verify.h"

#include <float.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/util.h"
#include "bounds/affine.h"
#include "bounds/search.h"
#include "verify/margins.h"

enum { MOST_PIECES = 1 << 20, PIECE_BYTES = 1 << 30, FIRST_PIECES = 2 };
// A margin that is at most this is below 0.
#define SAFE (-DBL_MIN)
// Of a case's time, the share that goes to further attacks.
constexpr double ATTACK_SHARE = 0.1;

typedef struct {
    margin_network m;
    network net;
    affine pass;
    search pieces;
    size_t capacity, count; // of the pieces, and of the boxes that wait for a pass
    span *boxes, *points;
    double *uppers;
    linear_bounds *found; // by margin
} prover;

static dinn_status open_prover(prover *v, size_t most_pieces) {
    margin_network *m = &v->m;
    arena *memory = &m->pool.host;
    const dinn_model *model = &m->margins;
    size_t inputs = model->input.count,
           bytes = sizeof(piece) + inputs * (sizeof(span) + sizeof(double));
    double *influence;
    TRY(network_open(&v->net, &m->pool, model, DINN_FLOAT64, FORM_ENDS, m->p->options.product));
    TRY(affine_open(&v->pass, &m->pool, &v->net, m->box, 1, TRIED_ROWS,
                    !m->p->options.real_arithmetic));
    TRY(affine_influence(&influence, &v->pass));
    v->capacity =
        size_max(size_min(most_pieces, size_min(PIECE_BYTES, machine_memory() / 4) / bytes), 2);
    TRY(search_open(&v->pieces, memory, inputs, influence, v->capacity));
    search_restart(&v->pieces);
    TAKE(memory, v->boxes, v->pass.capacity * inputs);
    TAKE(memory, v->points, v->pass.capacity * inputs);
    TAKE(memory, v->uppers, v->pass.capacity);
    TAKE(memory, v->found, model->output.count);
    for (size_t k = 0; k < model->output.count; k++)
        TRY(linear_bounds_take(&v->found[k], memory, v->pass.capacity, inputs));
    memcpy(v->boxes, m->box, inputs * sizeof *v->boxes);
    v->uppers[0] = INFINITY;
    v->count = 1;
    return DINN_OK;
}

// Every margin must be at least 0, so each cuts away its own part. The piece keeps the bound that
// is nearest to proving it safe.
static void judge_box(prover *v, size_t index, size_t *point_count) {
    size_t inputs = v->m.margins.input.count;
    span *box = v->boxes + index * inputs;
    piece kept = {INFINITY};
    for (size_t k = 0; k < v->m.margins.output.count && kept.upper > SAFE; k++) {
        piece own = {v->found[k].range[index].upper, v->found[k].constant[index].upper,
                     v->found[k].slopes + index * inputs, box};
        if (own.upper > SAFE)
            own.upper = search_clip(&v->pieces, &own, box, SAFE);
        kept = k == 0 || own.upper < kept.upper ? own : kept;
    }
    if (!kept.slopes || kept.upper <= SAFE)
        return;
    span *point = v->points + (*point_count)++ * inputs;
    for (size_t i = 0; i < inputs; i++)
        point[i] = span_point(index % 2            ? span_middle(box[i])
                              : kept.slopes[i] > 0 ? box[i].upper
                                                   : box[i].lower);
    kept.upper = fmin(kept.upper, v->uppers[index]);
    search_add(&v->pieces, kept);
}

static dinn_status run_pass(prover *v) {
    size_t point_count = 0;
    TRY(affine_forward(&v->pass, v->boxes, v->count));
    for (size_t k = 0; k < v->m.margins.output.count; k++)
        TRY(affine_backward(v->found[k], &v->pass, &(objective){k, 1}, 0));
    for (size_t i = 0; i < v->count; i++)
        judge_box(v, i, &point_count);
    v->count = 0;
    while (v->count + 2 <= v->pass.capacity && v->pieces.count + v->count < v->capacity) {
        int halves = search_cut(v->boxes + v->count * v->m.margins.input.count,
                                v->uppers + v->count, &v->pieces, SAFE);
        if (halves < 0)
            break;
        v->count += (size_t)halves;
    }
    return point_count ? margins_try(&v->m, v->points, point_count) : DINN_OK;
}

// Leaves `safe` false unless it is proved. It stops at the deadline, when it has no room for more
// pieces, or with FIRST_PIECES after one pass.
static dinn_status decide(bool *safe, dinn_verification *result, prover *v, double deadline,
                          size_t most_pieces) {
    double start = seconds_now(), attacking = 0;
    size_t round = most_pieces;
    if ((*safe = v->m.c.is_empty))
        return DINN_OK;
    TRY(open_prover(v, most_pieces));
    do {
        result->pieces += v->count;
        TRY(run_pass(v));
        double now = seconds_now();
        if (v->count > 0 && !v->m.is_violated && attacking <= ATTACK_SHARE * (now - start)) {
            TRY(margins_attack(&v->m, round++));
            attacking += seconds_now() - now;
        }
    } while (v->count > 0 && !v->m.is_violated && seconds_now() < deadline &&
             most_pieces > FIRST_PIECES);
    *safe = v->count == 0 && search_upper(&v->pieces) <= SAFE;
    return DINN_OK;
}

// Each case first gets one bound and one attack, since any of them may have an easy counterexample.
// Those that are left then take their turns.
static dinn_status decide_cases(dinn_verification *result, const predictor *p, const property *of,
                                double deadline) {
    SCRATCH(memory);
    bool *safe;
    size_t left = of->case_count;
    TAKE(&memory, safe, of->case_count);
    for (int sweep = 0; sweep < 2; sweep++) {
        for (size_t i = 0;
             i < of->case_count && (seconds_now() < deadline || (i == 0 && sweep == 0)); i++) {
            if (safe[i])
                continue;
            prover v = {0};
            dinn_status status =
                margins_open(&v.m, p, of, i, result->values, result->values + of->inputs);
            if (status == DINN_OK)
                status = decide(&safe[i], result, &v, deadline, sweep ? MOST_PIECES : FIRST_PIECES);
            pool_free(&v.m.pool);
            TRY(status);
            if (v.m.is_violated) {
                result->outcome = DINN_VIOLATED;
                return DINN_OK;
            }
            left -= safe[i];
        }
    }
    result->outcome = left ? DINN_UNKNOWN : DINN_HOLDS;
    return DINN_OK;
}

dinn_status verify(dinn_verification **result, const predictor *p, const char *path,
                   double seconds) {
    SCRATCH(memory);
    double deadline = seconds_now() + seconds;
    size_t inputs = p->model->input.count, outputs = p->model->output.count;
    bool probed = p->backend->probed[DINN_FLOAT64];
    property of;
    dinn_verification *found;
    if (p->model->process)
        return BAD_INPUT("verify takes a network; for a Gaussian process, see predict's --limit");
    TRY(property_read(&of, &memory, path, inputs, outputs));
    KEEP(found, calloc(1, sizeof *found + (inputs + outputs) * sizeof(double)));
    *found = (dinn_verification){.inputs = inputs, .outputs = outputs, .cases = of.case_count};
    dinn_status status = decide_cases(found, p, &of, deadline);
    if (status == DINN_OK && probed != p->backend->probed[DINN_FLOAT64])
        status =
            FAIL(DINN_FAILED, "the backend failed a probe, so its bounds cannot be trusted: %s",
                 p->backend->note);
    if (status == DINN_OK)
        *result = found;
    else
        free(found);
    return status;
}
