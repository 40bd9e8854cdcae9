// The loops of a matrix product. The terms are cut into blocks that depend on the shapes alone. For
// each block the threads pack the left factor together; then each packs some columns of the right
// one, which stay in its cache while it passes down the rows.
#include "backend/cpu/kernels/product.h"

DECLARE_KERNELS(KERNELS)

enum {
    // Sized so that a thread's packed columns fit the second-level caches that go with each width.
    BLOCK_DEPTH = VECTOR_BYTES == 64 ? FAST_LONGEST_BLOCK : FAST_LONGEST_BLOCK / 2,
    RIGHT_BYTES = VECTOR_BYTES == 64 ? CPU_RIGHT_BYTES : CPU_RIGHT_BYTES / 2,
    SLAB_ROWS = 16, // rows of the left factor that one task packs
    PACK_CYCLES = 8,
};

// float32 runs with subnormals flushed, which the bound accounts for: they are slow on many
// processors, and the bfloat16 units flush anyway. float64 keeps its whole range.
#define FLUSHES (DINN_BITS == 32)
// The bfloat16 units are specified to round to nearest; this allows them four times that error.
#define BFLOAT16_ROUNDOFF (4 * ROUNDOFF)

typedef struct {
    fast_terms terms;
    const cpu_context *cpu;
    tensor out, a, b, addend; // the current block of each, as matrices
    packed left;
    size_t task_rows, task_columns;
    scheme s;
} block;

OPAQUE static void set_terms(block *job) {
    scalar roundoff = job->s == SCHEME_BFLOAT16 ? BFLOAT16_ROUNDOFF : ROUNDOFF;
    job->terms = fast_terms_for((int)job->a.shape[COLUMN], roundoff, FLUSHES);
}

static packed left_from_row(const block *job, size_t row) {
    packed p = job->left;
    p.numbers += row * p.row_stride;
    return p;
}

static void pack_left_task(const void *context, size_t task, int thread) {
    const block *job = context;
    size_t row = task * SLAB_ROWS, rows = size_min(SLAB_ROWS, job->a.shape[ROW] - row);
    tensor slab = tensor_slice(job->a, ROW, row, rows);
    KERNEL(pack)(left_from_row(job, row), &slab, job->s, true, &job->terms);
}

// out = addend + the strip's sums, for `rows` rows from (row, column) on.
FORMULA void finish_as(const block *job, scheme s, const strip *sums, size_t row, size_t rows,
                       size_t column, size_t columns) {
    tensor out = job->out, addend = job->addend;
    fast_terms terms = job->terms;
    for (size_t r = 0; r < rows; r++) {
        for (size_t c = 0; c < columns; c += LANES) {
            size_t lanes = size_min(LANES, columns - c);
            interval x = interval_point(load_whole(&sums->planes[0][r][c]));
            if (s != SCHEME_REAL)
                x.hi = load_whole(&sums->planes[1][r][c]);
            if (s == SCHEME_FAST)
                x = fast_enclosure(x.lo, x.hi, terms);
            if (addend.buffer) {
                const scalar *at = (const scalar *)addend.buffer +
                                   tensor_position(&addend, 0, row + r, column + c);
                interval y = interval_point(load_lanes(at, addend.stride[COLUMN], lanes));
                if (s == SCHEME_REAL) {
                    x.lo += y.lo;
                } else {
                    y.hi = load_lanes(at + addend.plane, addend.stride[COLUMN], lanes);
                    x = interval_add(x, planes_as_interval(y, addend.form));
                }
            }
            scalar *to = (scalar *)out.buffer + tensor_position(&out, 0, row + r, column + c);
            if (s != SCHEME_REAL) {
                x = interval_as_planes(x, out.form);
                store_lanes(to + out.plane, out.stride[COLUMN], lanes, x.hi);
            }
            store_lanes(to, out.stride[COLUMN], lanes, x.lo);
        }
    }
}

OPAQUE static void finish(const block *job, const strip *sums, size_t row, size_t rows,
                          size_t column, size_t columns) {
    if (job->s == SCHEME_REAL)
        finish_as(job, SCHEME_REAL, sums, row, rows, column, columns);
    else if (job->s == SCHEME_EXACT)
        finish_as(job, SCHEME_EXACT, sums, row, rows, column, columns);
    else
        finish_as(job, SCHEME_FAST, sums, row, rows, column, columns);
}

static void multiply_task(const void *context, size_t task, int thread) {
    const block *job = context;
    size_t m = job->out.shape[ROW], n = job->out.shape[COLUMN], depth = job->a.shape[COLUMN];
    size_t across = divide_up(n, job->task_columns);
    size_t column = task % across * job->task_columns, first = task / across * job->task_rows;
    size_t columns = size_min(job->task_columns, n - column);
    size_t end = size_min(m, first + job->task_rows);

    packed right = {(scalar *)(job->cpu->right + (size_t)thread * CPU_RIGHT_BYTES),
                    depth * round_up(columns, TILE_COLUMNS), TILE_COLUMNS, depth * TILE_COLUMNS};
    tensor source = tensor_slice(job->b, COLUMN, column, columns);
    fp_mode_set(FP_UPWARD);
    KERNEL(pack)(right, &source, job->s, false, &job->terms);

    fp_mode summing = FLUSHES ? FP_NEAREST_FLUSHING : FP_NEAREST;
    bool switches = job->s == SCHEME_FAST || job->s == SCHEME_BFLOAT16;
    if (job->s == SCHEME_REAL)
        fp_mode_set(summing);
    strip sums;
    for (size_t row = first; row < end; row += TILE_ROWS) {
        size_t rows = size_min(TILE_ROWS, end - row);
        if (switches)
            fp_mode_set(summing);
        KERNEL(multiply)(&sums, left_from_row(job, row), right, job->s, rows, depth, columns);
        if (switches)
            fp_mode_set(FP_UPWARD);
        finish(job, &sums, row, rows, column, columns);
    }
}

// Splits by columns where that shares the work evenly, since splitting by rows packs columns twice.
static size_t plan_tasks(block *job, size_t threads) {
    size_t m = job->out.shape[ROW], n = job->out.shape[COLUMN];
    size_t panel_bytes =
        job->a.shape[COLUMN] * TILE_COLUMNS * scheme_planes(job->s) * sizeof(scalar);
    size_t most = size_min(size_max(1, RIGHT_BYTES / panel_bytes), STRIP_COLUMNS / TILE_COLUMNS);
    size_t panels = divide_up(n, TILE_COLUMNS);
    size_t across = size_min(panels, round_up(divide_up(panels, most), threads));
    job->task_columns = divide_up(panels, across) * TILE_COLUMNS;
    across = divide_up(n, job->task_columns);
    size_t down = 1;
    while (down < threads && 8 * round_up(across * down, threads) > 9 * across * down)
        down++;
    job->task_rows = round_up(divide_up(m, down), TILE_ROWS);
    return across * divide_up(m, job->task_rows);
}

static size_t left_row_stride(size_t depth) { return round_up(depth, LANES) + LANES; }

static void multiply_block(block *job) {
    size_t m = job->a.shape[ROW], depth = job->a.shape[COLUMN], planes = scheme_planes(job->s);
    size_t stride = left_row_stride(depth);
    job->left = (packed){(scalar *)job->cpu->left, (m + 1) * stride, stride, TILE_COLUMNS};
    for (size_t p = 0; p < planes && m % 2; p++)
        memset(left_from_row(job, m).numbers + p * job->left.plane, 0, depth * sizeof(scalar));
    set_terms(job);

    size_t vectors = divide_up(job->out.shape[COLUMN], LANES);
    size_t packing = m * divide_up(depth, LANES) * planes * PACK_CYCLES;
    size_t summing = ((m + PACK_CYCLES) * depth / 2 + m * PACK_CYCLES) * vectors * planes;
    int threads = cpu_threads_for(job->cpu, summing);
    cpu_run(job->cpu, cpu_threads_for(job->cpu, packing), divide_up(m, SLAB_ROWS), pack_left_task,
            job);
    cpu_run(job->cpu, threads, plan_tasks(job, (size_t)threads), multiply_task, job);
}

static scheme scheme_for(const cpu_context *cpu, const product_call *call) {
    if (call->out.form == FORM_REAL)
        return SCHEME_REAL;
    if (call->kind == DINN_PRODUCT_EXACT)
        return SCHEME_EXACT;
    return HAS_BFLOAT16 && cpu->bfloat16 ? SCHEME_BFLOAT16 : SCHEME_FAST;
}

static tensor matrix_rows(tensor t, size_t batch, size_t row, size_t rows) {
    return tensor_slice(tensor_slice(t, BATCH, batch, 1), ROW, row, rows);
}

void KERNEL(product)(const cpu_context *cpu, const product_call *call) {
    block job = {.cpu = cpu, .s = scheme_for(cpu, call)};
    size_t m = call->out.shape[ROW], k = call->a.shape[COLUMN];
    size_t depth = divide_up(k, divide_up(k, BLOCK_DEPTH));
    size_t row_bytes = left_row_stride(depth) * scheme_planes(job.s) * sizeof(scalar);
    size_t height = divide_up(m, divide_up(m, CPU_LEFT_BYTES / row_bytes - 1));
    fp_state state = fp_mode_set(FP_UPWARD);
    for (size_t batch = 0; batch < call->out.shape[BATCH]; batch++) {
        for (size_t row = 0; row < m; row += height) {
            size_t rows = size_min(height, m - row);
            job.out = matrix_rows(call->out, batch, row, rows);
            job.addend = matrix_rows(call->addend, batch, row, rows);
            for (size_t first = 0; first < k; first += depth) {
                size_t terms = size_min(depth, k - first);
                job.a = tensor_slice(matrix_rows(call->a, batch, row, rows), COLUMN, first, terms);
                job.b = matrix_rows(call->b, batch, first, terms);
                multiply_block(&job);
                job.addend = job.out;
            }
        }
    }
    fp_mode_restore(state);
}
