// The layer that a property adds to a network holds every rounding of the output's scale and shift.
// That layer's own allowance would hide their loss from a verdict.
#include <stdio.h>
#include <unistd.h>

#include "fixtures.h"
#include "verify/margins.h"

// The weight on the first output, and the bias, for the condition Y_0 >= 0.
static void margin_of(span found[2], double scale, double shift) {
    SCRATCH(memory);
    char path[] = "/tmp/dinn-property-XXXXXX";
    close(mkstemp(path));
    FILE *file = fopen(path, "w");
    REQUIRE(file, "%s cannot be written", path);
    for (int i = 0; i < FEATURES; i++)
        fprintf(file, "(declare-const X_%d Real) (assert (<= X_%d 1)) (assert (>= X_%d 0))\n", i, i,
                i);
    fputs("(declare-const Y_0 Real) (declare-const Y_1 Real) (assert (>= Y_0 0))\n", file);
    fclose(file);
    property unsafe;
    dinn_status status = property_read(&unsafe, &memory, path, FEATURES, TARGETS);
    unlink(path);
    REQUIRE_OK(status);

    dinn_model *model = draw_model(ACTIVATION_RELU, DINN_FLOAT32);
    model->output.scale[0] = scale;
    model->output.shift[0] = shift;
    margin_network m;
    predictor p = {reference, model};
    REQUIRE_OK(margins_open(&m, &p, &unsafe, 0, nullptr, nullptr));
    const layer *last = &m.margins.layers[model->layer_count];
    for (size_t i = 0; i < 2; i++) {
        const double *mid = m.margins.parameters + (i ? last->biases : last->weights);
        found[i] = span_loosen(span_point(*mid), 0, mid[m.margins.parameter_count]);
    }
    pool_free(&m.pool);
    dinn_model_free(model);
}

static void the_constants_are_rounded_and_so_are_their_uses(void **state) {
    span found[2];
    margin_of(found, 3, -5);
    for (int way = -1; way <= 1; way += 2) {
        assert_true(holds(found[0], 3 * powl(1 + way * 0x1p-24L, 3)));
        assert_true(holds(found[1], -5 * powl(1 + way * 0x1p-24L, 2)));
    }
}

// The shift, the product and the sum may each be flushed.
static void they_may_underflow(void **state) {
    span found[2];
    margin_of(found, 0x1.fp-127, 0);
    assert_true(holds(found[0], 0) && holds(found[1], 3 * 0x1p-126) &&
                holds(found[1], -3 * 0x1p-126));
}

int main(void) {
    RUN_TESTS(TEST(the_constants_are_rounded_and_so_are_their_uses), TEST(they_may_underflow));
}
