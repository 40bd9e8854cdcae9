#include "gpu/piece.h"

#include "base/util.h"
#include "gpu/gemm.h"
#include "gpu/launch.h"
#include "gpu/terms.h"

enum {
    // A library's fastest kernels want aligned matrices, and choose by their alignment.
    PADDING = 16,
    ALIGNMENT = 1024,
    // This deep, the radius is inflated by 0.4%.
    DEEPEST_PIECE = 8 * FAST_LONGEST_BLOCK,
    // The error allowed to each operation of a tensor core, in units of the roundoff.
    TENSOR_ROUNDOFFS = 8,
};

static bool uses_bfloat16(const gpu *g, piece_shape s) {
    return s.precision == DINN_FLOAT32 && g->tensor_cores;
}

static size_t radius_bytes(const gpu *g, piece_shape s) {
    return uses_bfloat16(g, s) ? BFLOAT16_BYTES : precision_bytes(s.precision);
}

static size_t blocks_in(size_t depth) { return divide_up(depth, FAST_LONGEST_BLOCK); }

static piece_shape padded(piece_shape s) {
    s.rows = round_up(s.rows, PADDING);
    s.depth = round_up(s.depth, PADDING * blocks_in(s.depth));
    s.columns = round_up(s.columns, PADDING);
    return s;
}

// Where a piece's parts start in its scratch memory, by factor where there are two.
typedef struct {
    size_t mids[2], radii[2], sums, workspaces[2], end;
} piece_layout;

static size_t reserve(piece_layout *layout, size_t bytes) {
    size_t start = layout->end;
    layout->end += round_up(bytes, ALIGNMENT);
    return start;
}

static piece_layout lay_out(const gpu *g, piece_shape s) {
    size_t size = precision_bytes(s.precision), radius = radius_bytes(g, s);
    piece_layout layout = {0};
    for (size_t side = 0; side < 2; side++) {
        size_t count = s.batches * s.depth * (side ? s.columns : s.rows);
        layout.mids[side] = reserve(&layout, count * size);
        layout.radii[side] = reserve(&layout, 2 * count * radius);
        layout.workspaces[side] = reserve(&layout, g->workspace_bytes);
    }
    layout.sums =
        reserve(&layout, (blocks_in(s.depth) + 1) * s.batches * s.rows * s.columns * size);
    return layout;
}

static tensor matrices(const gpu *g, size_t offset, piece_shape s, size_t rows, size_t columns,
                       bool by_rows) {
    return (tensor){g->scratch, offset, .shape = {s.batches, rows, columns},
                    .stride = {rows * columns, by_rows ? columns : 1, by_rows ? 1 : rows},
                    .precision = s.precision};
}

// `radii` is twice as deep as `mids`: the first factors, and then the second.
static void submit_factors(gpu *g, factor_arguments f) {
    int axis = f.left ? COLUMN : ROW;
    f.radii.plane = f.mids.shape[axis] * f.radii.stride[axis];
    if (f.mids.stride[COLUMN] != 1) {
        f.in = tensor_transposed(f.in);
        f.mids = tensor_transposed(f.mids);
        f.radii = tensor_transposed(f.radii);
    }
    launch job = launch_over(g, KERNEL_factors, f.mids);
    job.arguments.factor = f;
    g->ops->launch(g, &job);
}

// Several blocks along the axis become as many batches.
static tensor in_blocks(tensor t, int axis, size_t blocks) {
    if (blocks > 1) {
        t.shape[axis] /= blocks;
        t.shape[BATCH] = blocks;
        t.stride[BATCH] = t.shape[axis] * t.stride[axis];
    }
    return t;
}

finish_arguments piece_sums(gpu *g, piece_shape s, tensor a, tensor b, bool strict) {
    bool bfloat16 = uses_bfloat16(g, s);
    size_t blocks = blocks_in(s.depth), k = a.shape[COLUMN];
    // A probe fills one of each term's two products, so half the room is the model's own.
    double roundoffs = bfloat16 ? TENSOR_ROUNDOFFS : 1, share = !strict ? 1 : bfloat16 ? 0.25 : 0.5;
    bool flushes = s.precision == DINN_FLOAT32 && !g->backend->normal_only[s.precision];
    packed_terms terms = terms_for(
        s.precision, (sum_model){k, size_min(k, s.depth / blocks), roundoffs * share, flushes});

    piece_layout at = lay_out(g, s);
    size_t start = take_scratch(g, at.end), size = precision_bytes(s.precision);
    size_t mids_at[2], radii_at[2];
    for (size_t side = 0; side < 2; side++) {
        mids_at[side] = (start + at.mids[side]) / size;
        radii_at[side] = (start + at.radii[side]) / radius_bytes(g, s);
    }
    factor_arguments left = {a,
                             matrices(g, mids_at[0], s, s.rows, s.depth, s.a_by_rows),
                             matrices(g, radii_at[0], s, s.rows, 2 * s.depth, s.a_by_rows),
                             terms,
                             true,
                             bfloat16};
    factor_arguments right = {b,
                              matrices(g, mids_at[1], s, s.depth, s.columns, s.b_by_rows),
                              matrices(g, radii_at[1], s, 2 * s.depth, s.columns, s.b_by_rows),
                              terms,
                              false,
                              bfloat16};
    submit_factors(g, left);
    submit_factors(g, right);

    tensor radius = matrices(g, (start + at.sums) / size, s, s.rows, s.columns, true),
           mids = radius;
    radius.plane = tensor_count(radius);
    mids.offset += radius.plane;
    mids.shape[BATCH] *= blocks;
    g->ops->gemm(g, &(gemm_arguments){mids, in_blocks(left.mids, COLUMN, blocks),
                                      in_blocks(right.mids, ROW, blocks),
                                      .workspace = start + at.workspaces[0]});
    g->ops->gemm(g, &(gemm_arguments){radius, left.radii, right.radii, bfloat16,
                                      .workspace = start + at.workspaces[1]});
    return (finish_arguments){radius, blocks, terms};
}

static piece_shape whole_shape(const product_call *call) {
    const size_t *shape = call->out.shape;
    return (piece_shape){call->out.precision,
                         shape[BATCH],
                         shape[ROW],
                         call->a.shape[COLUMN],
                         shape[COLUMN],
                         call->a.stride[COLUMN] <= call->a.stride[ROW],
                         call->b.stride[COLUMN] <= call->b.stride[ROW]};
}

// Halves the batches, and then the longer side, until a piece fits.
static piece_shape largest_piece(const gpu *g, piece_shape s) {
    s.depth = piece_length(s.depth, DEEPEST_PIECE);
    if (blocks_in(s.depth) > 1)
        s.batches = 1;
    while (lay_out(g, padded(s)).end > g->scratch_bytes) {
        size_t *side = s.batches > 1 ? &s.batches : s.rows > s.columns ? &s.rows : &s.columns;
        *side = divide_up(*side, 2);
    }
    return s;
}

typedef struct {
    size_t first, count;
} stretch;

// Takes one digit from a piece's number, and gives that piece's part of an axis.
static stretch next_stretch(size_t *number, size_t total, size_t length) {
    size_t pieces = divide_up(total, length), first = *number % pieces * length;
    *number /= pieces;
    return (stretch){first, size_min(length, total - first)};
}

static tensor window(tensor t, stretch batches, stretch rows, stretch columns) {
    t = tensor_slice(t, BATCH, batches.first, batches.count);
    t = tensor_slice(t, ROW, rows.first, rows.count);
    return tensor_slice(t, COLUMN, columns.first, columns.count);
}

typedef struct {
    piece_shape shape;
    tensor a, b;
    epilogue after;
} piece;

// False past the last. A deeper piece adds to what the one before it left, and the map comes last.
static bool find_piece(piece *p, size_t number, piece_shape most, const product_call *call,
                       const map_call *then) {
    piece_shape s = whole_shape(call);
    stretch terms = next_stretch(&number, s.depth, most.depth);
    stretch columns = next_stretch(&number, s.columns, most.columns);
    stretch rows = next_stretch(&number, s.rows, most.rows);
    stretch batches = next_stretch(&number, s.batches, most.batches);
    p->shape = padded((piece_shape){s.precision, batches.count, rows.count, terms.count,
                                    columns.count, s.a_by_rows, s.b_by_rows});
    p->a = window(call->a, batches, rows, terms);
    p->b = window(call->b, batches, terms, columns);
    p->after = epilogue_of(call, terms.first + terms.count == s.depth ? then : nullptr);
    p->after.out = window(call->out, batches, rows, columns);
    p->after.addend = window(terms.first ? call->out : call->addend, batches, rows, columns);
    p->after.activated = window(p->after.activated, batches, rows, columns);
    for (size_t i = 0; i < ACTIVATION_MOST_INPUTS; i++)
        p->after.in[i] = window(p->after.in[i], batches, rows, columns);
    return number == 0;
}

bool enclose_by_pieces(gpu *g, const product_call *call, const map_call *then) {
    piece_shape most = largest_piece(g, whole_shape(call));
    piece p;
    for (size_t i = 0; g->ops->accepts && find_piece(&p, i, most, call, then); i++) {
        if (!g->ops->accepts(g, p.shape))
            return false;
    }
    for (size_t i = 0; find_piece(&p, i, most, call, then); i++) {
        finish_arguments job = piece_sums(g, p.shape, p.a, p.b, false);
        job.after = p.after;
        submit_finish(g, job);
    }
    return true;
}
