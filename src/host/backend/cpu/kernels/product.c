// The loops of a matrix product. Each thread takes a rectangle of the result and packs its own copy
// of what that needs, so threads never wait for each other or share a packed block. The terms
// are cut into blocks that depend on the shapes alone.
#include "backend/cpu/kernels/product.h"

DECLARE_KERNELS(KERNELS)

enum {
    // Sized so that a thread's packed columns fit the second-level caches that go with each width.
    BLOCK_DEPTH = VECTOR_BYTES == 64 ? FAST_LONGEST_BLOCK : FAST_LONGEST_BLOCK / 2,
    RIGHT_BYTES = VECTOR_BYTES == 64 ? CPU_RIGHT_BYTES : CPU_RIGHT_BYTES / 2,

    PACK_CYCLES = 8,
    // So few rows pass over the right factor too seldom to repay its packing.
    FEW_ROWS = 36,
    // Rows this far apart would all fall in one set of the cache.
    PAGE_BYTES = 4096,

    SPARSE_STRIPS = 6,
    // The sets of terms follow the packed columns, in the same room.
    SETS_AT = sizeof(scalar) * 3 * BLOCK_DEPTH * SPARSE_COLUMNS,
};

// float32 runs with subnormals flushed, which the bound accounts for: they are slow on many
// processors, and the bfloat16 units flush anyway. float64 keeps its whole range.
#define FLUSHES (DINN_BITS == 32)
// The bfloat16 units are specified to round to nearest; this allows them four times that error.
#define BFLOAT16_ROUNDOFF (4 * ROUNDOFF)

typedef struct {
    const cpu_context *cpu;
    const product_call *call;
    size_t task_rows, task_columns;
    scheme s;
} product_job;

// out = a * b + addend, small enough for a thread to pack the whole of `a`.
typedef struct {
    fast_terms terms;
    tensor out, a, b, addend;
    scheme s;
} block;

OPAQUE static void set_terms(block *job) {
    scalar roundoff = job->s == SCHEME_BFLOAT16 ? BFLOAT16_ROUNDOFF : ROUNDOFF;
    job->terms = fast_terms_for((int)job->a.shape[COLUMN], roundoff, FLUSHES);
}

// Where one row of the result goes, and where its addend is; NULL for none.
typedef struct {
    scalar *out;
    const scalar *addend;
    size_t out_plane, out_stride, addend_plane, addend_stride;
    tensor_form out_form, addend_form;
} destination;

FORMULA void finish_lanes(destination d, scheme s, fast_terms terms, const scalar *sums,
                          size_t column, size_t lanes) {
    interval x = interval_point(load_whole(sums + column));
    if (s != SCHEME_REAL)
        x.hi = load_whole(sums + STRIP_PLANE + column);
    else if (SKIPS_ZEROS)
        x.lo += lit(0); // whether zeros were passed over must not show in a zero's sign
    if (s == SCHEME_FAST || s == SCHEME_BFLOAT16)
        x = fast_enclosure(x.lo, x.hi, terms);
    if (d.addend) {
        const scalar *at = d.addend + column * d.addend_stride;
        interval y = interval_point(load_lanes(at, d.addend_stride, lanes));
        if (s == SCHEME_REAL) {
            x.lo += y.lo;
        } else {
            y.hi = load_lanes(at + d.addend_plane, d.addend_stride, lanes);
            x = interval_add(x, planes_as_interval(y, d.addend_form));
        }
    }
    scalar *to = d.out + column * d.out_stride;
    if (s != SCHEME_REAL) {
        x = interval_as_planes(x, d.out_form);
        store_lanes(to + d.out_plane, d.out_stride, lanes, x.hi);
    }
    store_lanes(to, d.out_stride, lanes, x.lo);
}

// The part of the result that a strip holds.
typedef struct {
    size_t row, rows, column, columns;
} region;

// out = addend + the strip's sums. `usual` promises contiguous rows that are not in ball form.
FORMULA void finish_as(const block *job, scheme s, bool usual, const scalar *strip, region r) {
    const tensor *out = &job->out, *addend = &job->addend;
    destination d = {(scalar *)out->buffer + tensor_position(out, 0, r.row, r.column),
                     nullptr,
                     out->plane,
                     usual ? 1 : out->stride[COLUMN],
                     addend->plane,
                     usual ? 1 : addend->stride[COLUMN],
                     usual ? FORM_ENDS : out->form,
                     usual ? FORM_ENDS : addend->form};
    if (addend->buffer)
        d.addend = (const scalar *)addend->buffer + tensor_position(addend, 0, r.row, r.column);
    size_t out_step = out->stride[ROW], addend_step = addend->stride[ROW];
    fast_terms terms = job->terms;
    const scalar *sums = strip;
    for (size_t row = 0; row < r.rows; row++, d.out += out_step, sums += STRIP_COLUMNS) {
        if (sums == strip + STRIP_PLANE)
            sums = strip += round_up(r.columns, LANES);
        size_t c = 0;
        for (; c + LANES <= r.columns; c += LANES)
            finish_lanes(d, s, terms, sums, c, LANES);
        if (c < r.columns)
            finish_lanes(d, s, terms, sums, c, r.columns - c);
        if (d.addend)
            d.addend += addend_step;
    }
}

static bool is_usual(const tensor *t) {
    return !t->buffer || (t->stride[COLUMN] == 1 && t->form != FORM_BALL);
}

OPAQUE static void finish(const block *job, const scalar *strip, region r) {
    bool usual = is_usual(&job->out) && is_usual(&job->addend);
    if (usual && job->s == SCHEME_REAL)
        finish_as(job, SCHEME_REAL, true, strip, r);
    else if (usual && job->s != SCHEME_EXACT)
        finish_as(job, SCHEME_FAST, true, strip, r);
    else
        finish_as(job, job->s, false, strip, r);
}

// Asks for the rows that `finish` will touch, so that they arrive while the sums are formed.
static void prefetch_rows(const tensor *out, region r) {
    for (size_t row = r.row; row < r.row + r.rows; row++) {
        const scalar *line = (const scalar *)out->buffer + tensor_position(out, 0, row, r.column);
        for (size_t c = 0; c < r.columns; c += CACHE_LINE / sizeof(scalar)) {
            __builtin_prefetch(line + c, 1, 2);
            __builtin_prefetch(line + c + out->plane, 1, 2);
        }
    }
}

// Passes down the packed rows with packed columns, which stay in the second-level cache. With
// `sets`, it passes over the zeros.
static void multiply_columns(const block *job, packed left, const term_set *sets, packed right,
                             size_t column, size_t columns) {
    size_t m = job->out.shape[ROW], depth = job->a.shape[COLUMN];
    bool prefetches =
        job->out.stride[COLUMN] == 1 && tensor_count(job->out) * sizeof(scalar) > RIGHT_BYTES / 4;
    bool switches = job->s == SCHEME_FAST || job->s == SCHEME_BFLOAT16;
    fp_mode summing = FLUSHES ? FP_NEAREST_FLUSHING : FP_NEAREST;
    if (job->s == SCHEME_REAL)
        fp_mode_set(summing);
    alignas(VECTOR_BYTES) strip_sums strips[SKIPS_ZEROS ? SPARSE_STRIPS : 1];
    size_t height = strip_rows(columns), together = height * (sets ? SPARSE_STRIPS : 1);
    for (size_t first = 0; first < m; first += together) {
        size_t rows = size_min(together, m - first);
        if (prefetches)
            prefetch_rows(&job->out, (region){first, rows, column, columns});
        if (switches)
            fp_mode_set(summing);
        if (SKIPS_ZEROS && sets)
            KERNEL(multiply_sparse)
        (strips, left, sets + first * divide_up(depth, SET_TERMS), right, job->s, rows, depth);
        else KERNEL(multiply)
        (*strips, left, right, job->s, rows, depth, columns);
        left.numbers += rows * left.row_stride;
        if (switches)
            fp_mode_set(FP_UPWARD);
        for (size_t i = 0; i * height < rows; i++)
            finish(
                job, strips[i],
                (region){first + i * height, size_min(height, rows - i * height), column, columns});
    }
    if (job->s == SCHEME_REAL)
        fp_mode_set(FP_UPWARD);
}

static size_t left_row_stride(size_t depth) { return round_up(depth, LANES) + LANES; }

// Real rows are read where they are, if the tiles would read nothing beyond them.
static bool needs_no_packing(const block *job, const tensor *factor, bool whole_tiles) {
    return job->s == SCHEME_REAL && factor->stride[COLUMN] == 1 && whole_tiles;
}

static packed in_place(const tensor *t) {
    return (packed){(scalar *)t->buffer + t->offset, 0, t->stride[ROW], TILE_COLUMNS};
}

static packed left_factor(const block *job, char *room) {
    size_t m = job->a.shape[ROW], depth = job->a.shape[COLUMN], stride = left_row_stride(depth);
    packed left = {(scalar *)room, (m + 1) * stride, stride, TILE_COLUMNS};
    if (needs_no_packing(job, &job->a, m % 2 == 0) &&
        job->a.stride[ROW] * sizeof(scalar) % PAGE_BYTES)
        return in_place(&job->a);
    KERNEL(pack)
    (left, &job->a, job->s, true, &job->terms);
    for (size_t p = 0; p < scheme_planes(job->s) && m % 2; p++)
        memset(left.numbers + p * left.plane + m * stride, 0, depth * sizeof(scalar));
    return left;
}

static packed right_factor(const block *job, const tensor *source, char *room) {
    size_t depth = source->shape[ROW], columns = source->shape[COLUMN];
    packed right = {(scalar *)room, depth * round_up(columns, TILE_COLUMNS), TILE_COLUMNS,
                    depth * TILE_COLUMNS};
    if (needs_no_packing(job, source, columns % LANES == 0) &&
        (job->a.shape[ROW] <= FEW_ROWS || source->stride[ROW] <= TILE_COLUMNS))
        return in_place(source);
    KERNEL(pack)
    (right, source, job->s, false, &job->terms);
    return right;
}

// Gives the number of columns that it has done: none, unless many of the rows' numbers are zero.
static size_t multiply_past_zeros(const block *job, packed left, char *room) {
    if (!SKIPS_ZEROS)
        return 0;
    size_t m = job->a.shape[ROW], depth = job->a.shape[COLUMN], n = job->out.shape[COLUMN];
    if (job->s == SCHEME_EXACT || m <= FEW_ROWS || n < SPARSE_COLUMNS || depth < SET_TERMS / 2 ||
        SETS_AT + m * divide_up(depth, SET_TERMS) * sizeof(term_set) > CPU_RIGHT_BYTES)
        return 0;
    term_set *sets = (term_set *)(room + SETS_AT);
    if (!KERNEL(find_terms)(sets, left, job->s, m, depth))
        return 0;
    size_t column = 0;
    for (; column + SPARSE_COLUMNS <= n; column += SPARSE_COLUMNS) {
        tensor source = tensor_slice(job->b, COLUMN, column, SPARSE_COLUMNS);
        packed right = {(scalar *)room, depth * SPARSE_COLUMNS, SPARSE_COLUMNS, TILE_COLUMNS};
        KERNEL(pack)
        (right, &source, job->s, false, &job->terms);
        bool finite = KERNEL(is_finite)
        (right.numbers, scheme_planes(job->s) * right.plane);
        multiply_columns(job, left, finite ? sets : nullptr, right, column, SPARSE_COLUMNS);
    }
    return column;
}

static void multiply_block(block *job, const cpu_context *cpu, int thread) {
    size_t depth = job->a.shape[COLUMN], n = job->out.shape[COLUMN], planes = scheme_planes(job->s);
    set_terms(job);
    packed left = left_factor(job, cpu->left + (size_t)thread * CPU_LEFT_BYTES);
    size_t panels = size_max(1, RIGHT_BYTES / (depth * TILE_COLUMNS * planes * sizeof(scalar)));
    size_t width = TILE_COLUMNS * size_min(panels, STRIP_COLUMNS / TILE_COLUMNS);
    char *room = cpu->right + (size_t)thread * CPU_RIGHT_BYTES;
    for (size_t column = multiply_past_zeros(job, left, room); column < n; column += width) {
        size_t columns = size_min(width, n - column);
        tensor source = tensor_slice(job->b, COLUMN, column, columns);
        packed right = right_factor(job, &source, room);
        multiply_columns(job, left, nullptr, right, column, columns);
    }
}

static tensor window(tensor t, size_t batch, size_t row, size_t rows, size_t column,
                     size_t columns) {
    return tensor_slice(tensor_slice(tensor_slice(t, BATCH, batch, 1), ROW, row, rows), COLUMN,
                        column, columns);
}

static void product_task(const void *context, size_t task, int thread) {
    const product_job *job = context;
    const product_call *call = job->call;
    size_t m = call->out.shape[ROW], k = call->a.shape[COLUMN], n = call->out.shape[COLUMN];
    size_t down = divide_up(m, job->task_rows), across = divide_up(n, job->task_columns);
    size_t batch = task / across / down, row = task / across % down * job->task_rows;
    size_t column = task % across * job->task_columns,
           columns = size_min(job->task_columns, n - column);
    size_t end = size_min(m, row + job->task_rows), depth = piece_length(k, BLOCK_DEPTH);
    size_t row_bytes = left_row_stride(depth) * scheme_planes(job->s) * sizeof(scalar);
    size_t height = piece_length(end - row, CPU_LEFT_BYTES / row_bytes - 1);
    block part;
    part.s = job->s;
    for (; row < end; row += height) {
        size_t rows = size_min(height, end - row);
        part.out = window(call->out, batch, row, rows, column, columns);
        part.addend = window(call->addend, batch, row, rows, column, columns);
        for (size_t first = 0; first < k; first += depth) {
            size_t terms = size_min(depth, k - first);
            part.a = window(call->a, batch, row, rows, first, terms);
            part.b = window(call->b, batch, first, terms, column, columns);
            multiply_block(&part, job->cpu, thread);
            part.addend = part.out;
        }
    }
}

// Roughly the cycles per term and plane that a rectangle of the result takes.
static size_t rectangle_cycles(size_t rows, size_t columns) {
    return (round_up(rows, 2) + PACK_CYCLES) * divide_up(columns, LANES) / 2 +
           rows * PACK_CYCLES / 2 / LANES;
}

// Chooses the grid whose rectangles take the least time. Whole rows are preferred, because maps are
// shared out the same way and a thread then finds its data in its own cache.
static size_t plan_tasks(product_job *job, size_t threads) {
    size_t m = job->call->out.shape[ROW], n = job->call->out.shape[COLUMN], least = SIZE_MAX;
    size_t batches = job->call->out.shape[BATCH], shares = divide_up(threads, batches);
    job->task_rows = m;
    job->task_columns = n;
    for (size_t across = 1; shares > 1 && across <= shares; across++) {
        size_t rows = divide_up(m, shares / across),
               columns = round_up(divide_up(n, across), LANES);
        size_t cycles = rectangle_cycles(rows, columns) * (across == 1 ? 90 : 100);
        if (cycles < least) {
            least = cycles;
            job->task_rows = rows;
            job->task_columns = columns;
        }
    }
    return batches * divide_up(m, job->task_rows) * divide_up(n, job->task_columns);
}

static scheme scheme_for(const cpu_context *cpu, const product_call *call) {
    if (call->out.form == FORM_REAL)
        return SCHEME_REAL;
    if (call->kind == DINN_PRODUCT_EXACT)
        return SCHEME_EXACT;
    return HAS_BFLOAT16 && cpu->bfloat16 ? SCHEME_BFLOAT16 : SCHEME_FAST;
}

static void multiply_all(const cpu_context *cpu, const product_call *call) {
    product_job job = {.cpu = cpu, .call = call, .s = scheme_for(cpu, call)};
    const size_t *shape = call->out.shape;
    size_t terms = call->a.shape[COLUMN] + PACK_CYCLES; // finishing costs about as much as these
    int threads = cpu_threads_for(cpu, shape[BATCH] * rectangle_cycles(shape[ROW], shape[COLUMN]) *
                                           terms * scheme_planes(job.s));
    cpu_run(cpu, threads, plan_tasks(&job, (size_t)threads), product_task, &job);
}

// Vectors run along the result's rows. Where those are too short to fill one, or it is stored by
// columns, its transpose is formed.
void KERNEL(product)
(const cpu_context *cpu, const product_call *call) {
    size_t m = call->out.shape[ROW], n = call->out.shape[COLUMN];
    bool by_columns =
        m != 1 && n != 1 && call->out.stride[ROW] == 1 && call->out.stride[COLUMN] > 1;
    if (!by_columns && (2 * n > LANES || m <= 2 * n))
        multiply_all(cpu, call);
    else
        multiply_all(cpu, &(product_call){tensor_transposed(call->out), tensor_transposed(call->b),
                                          tensor_transposed(call->a),
                                          tensor_transposed(call->addend), call->kind});
}
