// A kernel for each map of the catalogue.
#ifndef DINN_GPU_MAPS_H
#define DINN_GPU_MAPS_H

#include "formulas/maps.h"
#include "gpu/kernels/access.h"

// Every caller passes constants for `count` and `plain`, so that no branch on them is left.
FORMULA void load_constants(interval *k, const tensor *row, int count, bool plain) {
    UNROLLED for (int i = 0; i < count; i++) {
        interval planes = planes_at(row, repeated(spot_of(row, place_of(0, 0, (size_t)i))), plain);
        k[i] = plain ? planes : planes_as_interval(planes, FORM_ENDS);
    }
}

FORMULA void load_inputs(interval *in, const tensor *from, place p, int count, bool plain) {
    UNROLLED for (int i = 0; i < count; i++) {
        in[i] = planes_at(&from[i], spot_of(&from[i], p), plain);
    }
    // Only now, so that no load waits behind a branch on another's form.
    UNROLLED for (int i = 0; i < count; i++) {
        in[i] = plain ? in[i] : planes_as_interval(in[i], from[i].form);
    }
}

FORMULA void store_outputs(const tensor *to, place p, const interval *out, int count, bool plain) {
    UNROLLED for (int i = 0; i < count; i++) { store(&to[i], p, out[i], plain); }
}

// A macro, since OpenCL C has no pointers to functions.
#define MAP_ELEMENT(to, from, p, k, function, outputs, inputs, plain)                              \
    {                                                                                              \
        interval results[MAP_MOST_OUTPUTS], operands[MAP_MOST_INPUTS];                             \
        load_inputs(operands, from, p, inputs, plain);                                             \
        function(results, operands, k);                                                            \
        store_outputs(to, p, results, outputs, plain);                                             \
    }

#define MAP_KERNEL(ID, function, outputs, inputs, constant_count, arithmetic)                      \
    FORMULA void map_each_##ID(const map_arguments *job) {                                         \
        interval k[MAP_MOST_CONSTANTS];                                                            \
        load_constants(k, &job->constants, constant_count, arithmetic == PLAIN);                   \
        FOR_EACH_PLACE (p, job->out[0].shape)                                                      \
            MAP_ELEMENT(job->out, job->in, p, k, function, outputs, inputs, arithmetic == PLAIN)   \
    }                                                                                              \
    KERNEL(map_##ID, map, map_each_##ID(&job))
DINN_MAPS(MAP_KERNEL)

#endif
