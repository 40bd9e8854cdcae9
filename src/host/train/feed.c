#include "train/feed.h"

#include "base/errand.h"
#include "base/random.h"
#include "base/util.h"

enum { WINDOW_BYTES = 32 << 20, MOST_WINDOW_ROWS = 1 << 18, RUNS_IN_A_WINDOW = 128 };

// The rows of an epoch before its windows are shuffled: runs in random order. They are counted
// around from a random row, so that their ends differ from epoch to epoch.
typedef struct {
    size_t epoch, run_rows, whole_runs, start;
    size_t *runs; // with one more, for the rows that are left
} epoch_plan;

typedef struct feed_reader {
    feed f;
    epoch_plan plan; // the errand's if the feed streams, and otherwise the order's
    size_t *order;
    examples held;
    window_id wanted;
    bool under_way;
    errand *reading;
} feed_reader;

static bool has_one_window(const feed *f) { return f->rows.count <= f->window_rows; }

static void plan_epoch(epoch_plan *p, const feed *f, size_t epoch) {
    uint64_t stream = random_bits(random_bits(f->stream, epoch), SIZE_MAX);
    if (p->epoch == epoch)
        return;
    p->epoch = epoch;
    p->start = stream % f->rows.count;
    random_permutation(p->runs, p->whole_runs, stream);
    p->runs[p->whole_runs] = p->whole_runs;
}

// The row at a place in the plan, and how many follow it in the data.
static row_range run_at(const epoch_plan *p, const feed *f, size_t place) {
    size_t within = place % p->run_rows,
           row = (p->start + p->runs[place / p->run_rows] * p->run_rows + within) % f->rows.count;
    return (row_range){row, size_min(p->run_rows - within, f->rows.count - row)};
}

size_t feed_window_rows(const feed *f, window_id w) {
    return size_min(f->window_rows, f->rows.count - w.index * f->window_rows);
}

const size_t *feed_order(const feed *f, window_id w) {
    feed_reader *r = f->reader;
    size_t count = feed_window_rows(f, w);
    random_permutation(r->order, count, random_bits(f->stream, w.epoch) + w.index);
    if (f->streams || has_one_window(f))
        return r->order;
    plan_epoch(&r->plan, f, w.epoch);
    for (size_t i = 0; i < count; i++)
        r->order[i] = run_at(&r->plan, f, w.index * f->window_rows + r->order[i]).first;
    return r->order;
}

static dinn_status read_window(void *context) {
    feed_reader *r = context;
    const feed *f = &r->f;
    plan_epoch(&r->plan, f, r->wanted.epoch);
    r->held.rows = feed_window_rows(f, r->wanted);
    for (size_t done = 0, count; done < r->held.rows; done += count) {
        row_range run = run_at(&r->plan, f, r->wanted.index * f->window_rows + done);
        count = size_min(run.count, r->held.rows - done);
        TRY(row_set_read(examples_slice(r->held, f->rows.store, done, count), f->rows, run.first));
    }
    return DINN_OK;
}

dinn_status feed_fetch(examples *rows, const feed *f, window_id w) {
    feed_reader *r = f->reader;
    TRY(errand_wait(r->reading));
    bool is_there = r->under_way && r->wanted.epoch == w.epoch && r->wanted.index == w.index;
    r->under_way = false;
    r->wanted = w;
    if (!is_there)
        TRY(read_window(r));
    *rows = r->held;
    return DINN_OK;
}

void feed_read_after(const feed *f, window_id w) {
    feed_reader *r = f->reader;
    bool is_last = (w.index + 1) * f->window_rows >= f->rows.count;
    r->wanted = is_last ? (window_id){w.epoch + 1, 0} : (window_id){w.epoch, w.index + 1};
    r->under_way = true;
    errand_start(r->reading);
}

// Windows are of equal length, as a short last one would end each epoch on a few runs.
dinn_status feed_open(feed *f, arena *memory, row_set rows, size_t batch, uint64_t stream) {
    size_t most =
        size_min(row_store_rows_in(rows.store, WITH_VALUES, WINDOW_BYTES), MOST_WINDOW_ROWS);
    *f = (feed){rows, stream,
                batch * piece_length(divide_up(rows.count, batch), divide_up(most, batch))};
    f->streams = !has_one_window(f) && !row_store_is_in_memory(rows.store);
    TAKE(memory, f->reader, 1);
    feed_reader *r = f->reader;
    r->f = *f;
    TAKE(memory, r->order, size_min(f->window_rows, rows.count));
    size_t run_rows = divide_up(most, RUNS_IN_A_WINDOW);
    r->plan = (epoch_plan){SIZE_MAX, run_rows, rows.count / run_rows};
    TAKE(memory, r->plan.runs, r->plan.whole_runs + 1);
    if (!f->streams)
        return DINN_OK;
    TRY(examples_take(&r->held, memory, rows.store, WITH_VALUES, f->window_rows));
    return errand_open(&r->reading, memory, read_window, r);
}
