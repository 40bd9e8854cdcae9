#include "gpu/gemm.h"

#include <limits.h>

#include "base/util.h"
#include "gpu/launch.h"

static bool fits_rows(tensor t) {
    return is_by_rows(&t) && size_max(t.stride[ROW], t.shape[ROW]) <= INT_MAX;
}

static bool fits(tensor t) { return fits_rows(t) || fits_rows(tensor_transposed(t)); }

bool multiply_by_gemm(gpu *g, const product_call *call, const map_call *then) {
    tensor out = call->out;
    if (!fits_rows(out) || !fits(call->a) || !fits(call->b))
        return false;
    epilogue after = epilogue_of(call, then);
    bool accumulates = after.addend.buffer == out.buffer && after.addend.offset == out.offset;
    if (accumulates)
        after.addend.buffer = nullptr;
    g->ops->gemm(g, &(gemm_arguments){out, call->a, call->b, .accumulates = accumulates,
                                      .workspace = take_scratch(g, g->workspace_bytes)});
    if (after.addend.buffer || then)
        submit_finish(g, (finish_arguments){.sums = out, .after = after});
    return true;
}
