// Element-wise maps and reductions. A formula's kernel sees only runs of contiguous endpoints; an
// operand that is strided, repeated or in ball form passes through a small buffer on the stack.
#include "backend/cpu/cpu.h"
#include "backend/cpu/kernels/vector.h"
#include "backend/host_memory.h"
#include "base/util.h"
#include "interval/fp_mode.h"

#include "backend/forms.h"
#include "formulas/maps.h"

DECLARE_KERNELS(KERNELS)

enum { RUN_LENGTH = 256, TASK_LENGTH = 4096, CYCLES_PER_OPERAND = 4 };

// A real operand's two pointers are equal.
typedef struct {
    scalar *lo, *hi;
} run;

typedef struct {
    alignas(VECTOR_BYTES) scalar lo[RUN_LENGTH], hi[RUN_LENGTH];
} run_buffer;

typedef void map_function(interval *out, const interval *in, const interval *k);
typedef void map_kernel(const run *out, const run *in, const interval *k, size_t count);

// A plain map's upper ends are copies or unused, so the compiler drops the work on them.
FORMULA void map_lanes(map_function *function, map_signature s, const run *out, const run *in,
                       const interval *k, size_t at, size_t lanes) {
    interval x[MAP_MOST_INPUTS], y[MAP_MOST_OUTPUTS];
    bool plain = s.arithmetic == PLAIN;
    UNROLLED for (int i = 0; i < s.inputs; i++) {
        x[i].lo = load_lanes(in[i].lo + at, 1, lanes);
        x[i].hi = plain ? x[i].lo : load_lanes(in[i].hi + at, 1, lanes);
    }
    function(y, x, k);
    UNROLLED for (int i = 0; i < s.outputs; i++) {
        if (!plain)
            store_lanes(out[i].hi + at, 1, lanes, y[i].hi);
        store_lanes(out[i].lo + at, 1, lanes, y[i].lo);
    }
}

FORMULA void map_runs(map_function *function, map_signature s, const run *out_runs,
                      const run *in_runs, const interval *constants, size_t count) {
    run out[MAP_MOST_OUTPUTS], in[MAP_MOST_INPUTS];
    interval k[MAP_MOST_CONSTANTS];
    bool plain = s.arithmetic == PLAIN;
    UNROLLED for (int i = 0; i < s.outputs; i++) { out[i] = out_runs[i]; }
    UNROLLED for (int i = 0; i < s.inputs; i++) { in[i] = in_runs[i]; }
    UNROLLED for (int i = 0; i < s.constants; i++) {
        k[i] = plain ? interval_point(constants[i].lo) : constants[i];
    }
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        map_lanes(function, s, out, in, k, at, LANES);
    if (at < count)
        map_lanes(function, s, out, in, k, at, count - at);
}

#define DEFINE_KERNEL(ID, function, outputs, inputs, constants, arithmetic)                        \
    static void kernel_##ID(const run *out, const run *in, const interval *k, size_t count) {      \
        map_runs(function, (map_signature){outputs, inputs, constants, arithmetic}, out, in, k,    \
                 count);                                                                           \
    }
DINN_MAPS(DEFINE_KERNEL)

#define LIST_KERNEL(ID, function, outputs, inputs, constants, arithmetic) kernel_##ID,
static map_kernel *const kernels[MAP_COUNT] = {DINN_MAPS(LIST_KERNEL)};

static bool is_direct(const tensor *t) { return t->form != FORM_BALL && tensor_is_dense(t); }

// The length of the contiguous stretches that it can be used in, where it is; or 0.
static size_t stretch_of(const tensor *t) {
    if (is_direct(t))
        return SIZE_MAX;
    if (t->form == FORM_BALL || t->stride[COLUMN] != 1)
        return 0;
    size_t length = t->shape[COLUMN] * (t->stride[ROW] == t->shape[COLUMN] ? t->shape[ROW] : 1);
    return length < RUN_LENGTH / 2 ? 0 : length;
}

// After how many elements it repeats, if that is within a run; or 0.
static size_t period_of(const tensor *t) {
    for (int axis = BATCH; axis < COLUMN; axis++) {
        if (t->shape[axis] > 1 && t->stride[axis] != 0)
            return 0;
    }
    return t->stride[COLUMN] == 0 ? 1 : t->shape[COLUMN] <= RUN_LENGTH ? t->shape[COLUMN] : 0;
}

static run run_at(const tensor *t, size_t position) {
    scalar *first = (scalar *)t->buffer + position;
    return (run){first, first + t->plane};
}

FORMULA void stage_lanes(run at, size_t stride, tensor_form form, run_buffer *buffer, size_t done,
                         size_t lanes, bool writing) {
    if (writing) {
        interval x = interval_of(load_lanes(buffer->lo + done, 1, lanes),
                                 load_lanes(buffer->hi + done, 1, lanes));
        x = interval_as_planes(x, form);
        store_lanes(at.hi, stride, lanes, x.hi);
        store_lanes(at.lo, stride, lanes, x.lo);
    } else {
        interval x = interval_point(load_lanes(at.lo, stride, lanes));
        if (form != FORM_REAL)
            x = planes_as_interval(interval_of(x.lo, load_lanes(at.hi, stride, lanes)), form);
        store_lanes(buffer->lo + done, 1, lanes, x.lo);
        store_lanes(buffer->hi + done, 1, lanes, x.hi);
    }
}

// Copies elements first .. first + count - 1 of a tensor to or from a buffer, a row at a time.
FORMULA void stage(tensor t, size_t first, size_t count, run_buffer *buffer, bool writing) {
    if (tensor_is_dense(&t))
        t = tensor_matrix(t, 0, 1, tensor_count(t));
    else if (t.shape[COLUMN] == 1)
        t = tensor_transposed(t);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no tensor is empty
    size_t stride = t.stride[COLUMN], line = first / t.shape[COLUMN];
    size_t batch = line / t.shape[ROW], row = line % t.shape[ROW];
    for (size_t done = 0, column = first % t.shape[COLUMN]; done < count; column = 0) {
        size_t end = size_min(count, done + t.shape[COLUMN] - column),
               position = tensor_position(&t, batch, row, column);
        for (; done + LANES <= end; done += LANES, position += LANES * stride)
            stage_lanes(run_at(&t, position), stride, t.form, buffer, done, LANES, writing);
        if (done < end)
            stage_lanes(run_at(&t, position), stride, t.form, buffer, done, end - done, writing);
        done = end;
        if (++row == t.shape[ROW]) {
            row = 0;
            batch++;
        }
    }
}

OPAQUE static run stage_in(const tensor *t, size_t first, size_t count, run_buffer *buffer) {
    if (is_direct(t)) {
        run from = run_at(t, t->offset + first), to = {buffer->lo, buffer->hi};
        kernels[MAP_COPY](&to, &from, nullptr, count);
    } else {
        stage(*t, first, count, buffer, false);
    }
    return (run){buffer->lo, buffer->hi};
}

OPAQUE static void stage_out(const tensor *t, size_t first, size_t count, run_buffer *buffer) {
    stage(*t, first, count, buffer, true);
}

static void set_mode_for(map_id id) {
    if (map_signatures[id].arithmetic == PLAIN)
        fp_mode_set(FP_NEAREST_FLUSHING);
}

typedef struct {
    const tensor *t;
    size_t stretch, period;
} operand;

typedef struct {
    map_id id;
    size_t count, run_length;
    int inputs, all;
    operand operands[MAP_MOST_INPUTS + MAP_MOST_OUTPUTS]; // the inputs first
    interval k[MAP_MOST_CONSTANTS];
} map_job;

static size_t run_from(const map_job *job, size_t first, size_t end) {
    size_t count = size_min(job->run_length, end - first);
    for (const operand *o = job->operands; o < job->operands + job->all; o++) {
        if (o->stretch && o->stretch != SIZE_MAX)
            count = size_min(count, o->stretch - first % o->stretch);
    }
    return count;
}

// A buffer that holds a repeating input serves every run that starts at the same point of it.
static void map_task(const void *context, size_t task, int thread) {
    const map_job *job = context;
    run_buffer buffers[COUNT_OF(job->operands)];
    run runs[COUNT_OF(job->operands)];
    set_mode_for(job->id);
    size_t start = task * TASK_LENGTH, end = size_min(job->count, start + TASK_LENGTH);
    size_t staged[MAP_MOST_INPUTS] = {};
    for (size_t first = start, count; first < end; first += count) {
        count = run_from(job, first, end);
        for (int i = 0; i < job->all; i++) {
            operand o = job->operands[i];
            if (o.stretch == SIZE_MAX)
                runs[i] = run_at(o.t, o.t->offset + first);
            else if (o.stretch)
                runs[i] = run_at(o.t, tensor_locate(o.t, first));
            else if (i >= job->inputs)
                runs[i] = (run){buffers[i].lo, buffers[i].hi};
            else if (!o.period)
                runs[i] = stage_in(o.t, first, count, &buffers[i]);
            else if (first == start || (first - staged[i]) % o.period)
                runs[i] = stage_in(o.t, staged[i] = first, size_min(job->run_length, end - first),
                                   &buffers[i]);
        }
        kernels[job->id](runs + job->inputs, runs, job->k, count);
        for (int i = job->inputs; i < job->all; i++) {
            if (!job->operands[i].stretch)
                stage_out(job->operands[i].t, first, count, &buffers[i]);
        }
    }
}

void KERNEL(map)
(const cpu_context *cpu, const map_call *call) {
    map_signature s = map_signatures[call->id];
    map_job job;
    job.id = call->id;
    job.count = tensor_count(call->out[0]);
    job.run_length = TASK_LENGTH;
    job.inputs = s.inputs;
    job.all = s.inputs + s.outputs;
    for (int i = 0; i < job.all; i++) {
        const tensor *t = i < s.inputs ? &call->in[i] : &call->out[i - s.inputs];
        operand *o = &job.operands[i];
        *o = (operand){t, stretch_of(t)};
        o->period = o->stretch ? 0 : period_of(t);
        if (!o->stretch)
            job.run_length =
                size_min(job.run_length, RUN_LENGTH - (o->period ? RUN_LENGTH % o->period : 0));
    }
    for (int i = 0; i < s.constants; i++) {
        run k = run_at(&call->constants, tensor_position(&call->constants, 0, 0, (size_t)i));
        job.k[i] = interval_of(lit(*k.lo), lit(*k.hi));
    }
    size_t cycles = job.count / LANES * (size_t)(s.outputs + s.inputs) * CYCLES_PER_OPERAND;
    cpu_run(cpu, cpu_threads_for(cpu, cycles), divide_up(job.count, TASK_LENGTH), map_task, &job);
}

typedef struct {
    tensor out, slice; // `slice` is the first along the axis
    size_t slices, stride;
    map_id combine;
} reduce_job;

// Short slices that follow one another in memory are folded several abreast, and then in halves.
static void reduce_task(const void *context, size_t task, int thread) {
    const reduce_job *job = context;
    map_kernel *combine = kernels[job->combine];
    size_t first = task * RUN_LENGTH;
    size_t count = size_min(RUN_LENGTH, tensor_count(job->out) - first);
    tensor slice = job->slice;
    bool direct = is_direct(&slice), adjacent = direct && job->stride == tensor_count(slice);
    size_t abreast = adjacent ? size_max(1, size_min(job->slices, RUN_LENGTH / job->stride)) : 1;
    if (abreast > 1)
        slice = tensor_matrix(slice, 0, 1, abreast * job->stride);
    run_buffer total, next;
    set_mode_for(job->combine);
    run in[2] = {stage_in(&slice, first, abreast * count, &total)};
    for (size_t i = abreast; i < job->slices; i += abreast) {
        slice.offset += abreast * job->stride;
        in[1] =
            direct ? run_at(&slice, slice.offset + first) : stage_in(&slice, first, count, &next);
        combine(in, in, nullptr, size_min(abreast, job->slices - i) * count);
    }
    while (abreast > 1) {
        size_t half = abreast / 2;
        abreast -= half;
        in[1] = (run){total.lo + abreast * count, total.hi + abreast * count};
        combine(in, in, nullptr, half * count);
    }
    stage_out(&job->out, first, count, &total);
}

void KERNEL(reduce)
(const cpu_context *cpu, tensor out, tensor in, int axis, map_id combine) {
    reduce_job job = {out, tensor_slice(in, axis, 0, 1), in.shape[axis], in.stride[axis], combine};
    int threads = cpu_threads_for(cpu, tensor_count(in) / LANES * 2 * CYCLES_PER_OPERAND);
    cpu_run(cpu, threads, divide_up(tensor_count(out), RUN_LENGTH), reduce_task, &job);
}

// A task reads the whole index, and adds to its own rows.
static void scatter_task(const void *context, size_t task, int thread) {
    const indexed_call *call = context;
    tensor out = tensor_first_rows(call->out, 1), source = tensor_first_rows(call->source, 1);
    map_id add = addition_of(out);
    size_t rows = call->out.shape[ROW], columns = out.shape[COLUMN];
    size_t first = rows * task / call->parts, end = rows * (task + 1) / call->parts;
    bool direct = is_direct(&out) && is_direct(&source);
    run_buffer sums, terms;
    set_mode_for(add);
    for (size_t i = 0; i < call->source.shape[ROW]; i++, source.offset += source.stride[ROW]) {
        size_t row = host_index(&call->index, i);
        if (row < first || row >= end)
            continue;
        out.offset = call->out.offset + row * out.stride[ROW];
        if (direct) {
            run in[] = {run_at(&out, out.offset), run_at(&source, source.offset)};
            kernels[add](in, in, nullptr, columns);
        }
        for (size_t at = 0; !direct && at < columns; at += RUN_LENGTH) {
            size_t count = size_min(RUN_LENGTH, columns - at);
            run in[] = {stage_in(&out, at, count, &sums), stage_in(&source, at, count, &terms)};
            kernels[add](in, in, nullptr, count);
            stage_out(&out, at, count, &sums);
        }
    }
}

void KERNEL(scatter)
(const cpu_context *cpu, const indexed_call *call) {
    cpu_run(cpu, (int)call->parts, call->parts, scatter_task, call);
}
