#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

enum { MOST_LAYERS = 256 };

static dinn_status read_layers(size_t *layers, size_t *count, invocation *call) {
    const char *given = call->options[OPTION_LAYERS];
    const char *text = given ? given : "7,500,500,500,1";
    for (char *end; *count < MOST_LAYERS && isdigit((unsigned char)*text); text = end + 1) {
        layers[(*count)++] = strtoull(text, &end, 10);
        if (*end == '\0')
            return DINN_OK;
        if (*end != ',')
            break;
    }
    return misuse(call, "--layers takes sizes such as 7,64,64,1, not '%s'", given);
}

dinn_status run_bench(invocation *call) {
    size_t layers[MOST_LAYERS], seed = 0;
    dinn_bench_options options = {.layers = layers, .batch = 256, .seconds = 2};
    TRY(read_layers(layers, &options.layer_count, call));
    TRY(whole_option(&options.batch, call, OPTION_BATCH, 1, 1000000));
    TRY(whole_option(&seed, call, OPTION_SEED, 0, UINT32_MAX));
    TRY(arithmetic_options(&options.precision, &options.product, call));
    options.seed = seed;
    const char *seconds = call->options[OPTION_SECONDS];
    if (seconds) {
        char *end;
        options.seconds = strtod(seconds, &end);
        if (end == seconds || *end || !(options.seconds >= 0 && options.seconds <= 3600))
            return misuse(call, "--seconds takes a number from 0 to 3600, not '%s'", seconds);
    }
    TRY(option_texts(call, OPTION_SET));
    TRY(dinn_recipe_read(&call->recipe, nullptr, call->texts[OPTION_SET],
                         call->counts[OPTION_SET]));
    options.recipe = call->recipe;
    TRY(open_backend(call, false));
    dinn_bench_result result;
    TRY(dinn_bench(&result, call->backend, &options));
    say_backend_note(call);
    if (call->options[OPTION_JSON])
        print_json(json_pack("{sf sf sf}", "point", result.point, "bounds", result.bounds,
                             "enclose", result.enclose));
    else
        printf("point    %10.4f ms/step\nbounds   %10.4f ms/step\nenclose  %10.4f ms/step\n",
               result.point, result.bounds, result.enclose);
    return DINN_OK;
}
