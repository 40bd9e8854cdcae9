// Each check of validation can fail: a fault is planted in the cpu backend, and the right row must
// show it, in the right column.
#include "support.h"
#include "validate/validate.h"

typedef enum { NONE, NAN_IN_LAST, SKIPS_LAST, HALVES_WIDTH, DOUBLES_WIDTH, SHIFTS } damage;

static damage planted;
static topic planted_in;

static void spoil(dinn_backend *backend, topic about, tensor out) {
    float *numbers = (float *)out.buffer;
    if (about != planted_in || out.precision != DINN_FLOAT32 || out.form == FORM_BALL)
        return;
    for (size_t i = 0; i < tensor_count(out); i++) {
        float *lower = numbers + tensor_locate(&out, i), *upper = lower + out.plane;
        float width = *upper - *lower;
        if (planted == NAN_IN_LAST && i + 1 == tensor_count(out))
            *upper = NAN;
        else if (planted == HALVES_WIDTH && isfinite(width))
            *upper -= width / 2;
        else if (planted == DOUBLES_WIDTH)
            *upper += width;
        else if (planted == SHIFTS)
            *lower *= 1.01F;
    }
}

static bool skips(topic about) { return planted == SKIPS_LAST && about == planted_in; }

static tensor shortened(tensor t, int axis) {
    return tensor_slice(t, axis, 0, t.shape[axis] - (t.shape[axis] > 1));
}

static void faulty_map(dinn_backend *backend, const map_call *call) {
    cpu_backend.map(backend, call);
    if (call->id != MAP_COPY)
        spoil(backend, map_topic(call->id), call->out[0]);
}

static void faulty_product(dinn_backend *backend, const product_call *call) {
    product_call made = *call;
    if (skips(product_topic(call))) {
        made.a = shortened(made.a, COLUMN);
        made.b = shortened(made.b, ROW);
    }
    cpu_backend.product(backend, &made);
    spoil(backend, product_topic(call), call->out);
}

static void faulty_reduce(dinn_backend *backend, tensor out, tensor in, int axis, map_id combine) {
    cpu_backend.reduce(backend, out, skips(TOPIC_REDUCE) ? shortened(in, axis) : in, axis, combine);
    spoil(backend, TOPIC_REDUCE, out);
}

static void faulty_scatter(dinn_backend *backend, tensor out, tensor source, tensor index) {
    cpu_backend.scatter(backend, out, skips(TOPIC_INDEX) ? shortened(source, ROW) : source, index);
}

static void faulty_upload(dinn_backend *backend, device_buffer *to, const void *from,
                          size_t bytes) {
    cpu_backend.upload(backend, to, from, bytes - (skips(TOPIC_COPY) ? sizeof(span) : 0));
}

// Only steps that are not audited take this way.
static void faulty_product_then(dinn_backend *backend, const product_call *call,
                                const map_call *then) {
    cpu_backend.product(backend, call);
    cpu_backend.map(backend, then);
    spoil(backend, TOPIC_REPLAY, then->out[0]);
    spoil(backend, TOPIC_TRAJECTORY, then->out[0]);
}

typedef dinn_status part(audit *a, dinn_precision precision, bool quick);

static dinn_finding finding_with(part *run, topic about, damage fault) {
    backend_ops ops = cpu_backend;
    ops.map = faulty_map;
    ops.product = faulty_product;
    ops.reduce = faulty_reduce;
    ops.scatter = faulty_scatter;
    ops.upload = faulty_upload;
    ops.on_host = false; // or nothing would be uploaded
    ops.product_then = faulty_product_then;
    dinn_backend subject = *backends[0];
    subject.ops = &ops;
    planted = fault;
    planted_in = about;
    audit a;
    draw_restart();
    REQUIRE_OK(audit_open(&a, &subject, 64));
    REQUIRE_OK(run(&a, DINN_FLOAT32, true));
    audit_close(&a);
    assert_int_equal(*a.found.first_failure != '\0', fault != NONE);
    return a.found.rows[DINN_FLOAT32][about];
}

static void expect_escape(part *run, topic about, damage fault) {
    REQUIRE(finding_with(run, about, fault).containment_failures > 0, "topic %d, fault %d", about,
            fault);
}

static void expect_mismatch(part *run, topic about, damage fault) {
    dinn_finding f = finding_with(run, about, fault);
    REQUIRE(f.mismatches > 0, "topic %d, fault %d", about, fault);
    if (fault == DOUBLES_WIDTH)
        REQUIRE(f.containment_failures == 0 && f.worst_width_ratio > 1.5, "topic %d", about);
}

static void a_sound_backend_passes(void **state) {
    assert_true(finding_with(validate_elements, TOPIC_SCALAR, NONE).cases > 0);
    assert_true(finding_with(validate_products, TOPIC_FAST_PRODUCT, NONE).cases > 0);
    assert_true(finding_with(validate_steps, TOPIC_TRAJECTORY, NONE).cases > 0);
}

static part *part_for(topic about) {
    return about >= TOPIC_TRAJECTORY     ? validate_steps
           : about >= TOPIC_REAL_PRODUCT ? validate_products
                                         : validate_elements;
}

static void intervals_that_are_narrow_wide_or_nan_fail(void **state) {
    const topic topics[] = {TOPIC_SCALAR,        TOPIC_UPDATE,       TOPIC_MAP,       TOPIC_REDUCE,
                            TOPIC_EXACT_PRODUCT, TOPIC_FAST_PRODUCT, TOPIC_TRAJECTORY};
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        expect_escape(part_for(topics[i]), topics[i], HALVES_WIDTH);
        expect_mismatch(part_for(topics[i]), topics[i], DOUBLES_WIDTH);
        if (topics[i] != TOPIC_TRAJECTORY)
            expect_escape(part_for(topics[i]), topics[i], NAN_IN_LAST);
    }
}

static void real_results_that_are_off_or_nan_fail(void **state) {
    const topic topics[] = {TOPIC_PLAIN_MAP, TOPIC_REAL_PRODUCT, TOPIC_REDUCE, TOPIC_REPLAY};
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        expect_mismatch(part_for(topics[i]), topics[i], SHIFTS);
    expect_escape(validate_elements, TOPIC_PLAIN_MAP, NAN_IN_LAST);
    expect_escape(validate_products, TOPIC_REAL_PRODUCT, NAN_IN_LAST);
}

static void a_term_or_row_that_is_left_out_fails(void **state) {
    expect_escape(validate_products, TOPIC_FAST_PRODUCT, SKIPS_LAST);
    expect_escape(validate_elements, TOPIC_REDUCE, SKIPS_LAST);
    expect_mismatch(validate_elements, TOPIC_INDEX, SKIPS_LAST);
    expect_mismatch(validate_elements, TOPIC_COPY, SKIPS_LAST);
}

int main(void) {
    RUN_TESTS(TEST(a_sound_backend_passes), TEST(intervals_that_are_narrow_wide_or_nan_fail),
              TEST(real_results_that_are_off_or_nan_fail),
              TEST(a_term_or_row_that_is_left_out_fails));
}
