#include "cuda/command.h"

#include <stdlib.h>

#include "cuda/blas.h"
#include "gpu/piece.h"

// Passes over a tensor that has no buffer.
static void touches(command *c, tensor t, size_t number_bytes, bool written) {
    for (size_t p = 0; t.buffer && p < tensor_planes(t); p++) {
        size_t last =
            tensor_position(&t, t.shape[BATCH] - 1, t.shape[ROW] - 1, t.shape[COLUMN] - 1);
        uintptr_t plane = (uintptr_t)t.buffer + p * t.plane * number_bytes;
        c->ranges[c->range_count++] = (byte_range){plane + t.offset * number_bytes,
                                                   plane + (last + 1) * number_bytes, written};
    }
}

static void reads(command *c, tensor t) { touches(c, t, precision_bytes(t.precision), false); }
static void writes(command *c, tensor t) { touches(c, t, precision_bytes(t.precision), true); }

static void ends_in(command *c, const epilogue *after) {
    writes(c, after->out);
    reads(c, after->addend);
    writes(c, after->activated);
    for (size_t i = 0; i < ACTIVATION_MOST_INPUTS; i++)
        reads(c, after->in[i]);
    reads(c, after->constants);
}

static void map_touches(command *c, const map_arguments *job) {
    for (size_t i = 0; i < MAP_MOST_OUTPUTS; i++)
        writes(c, job->out[i]);
    for (size_t i = 0; i < MAP_MOST_INPUTS; i++)
        reads(c, job->in[i]);
    reads(c, job->constants);
}

static void move_touches(command *c, const move_arguments *job) {
    writes(c, job->out);
    reads(c, job->in);
    reads(c, job->index);
}

static void reduce_touches(command *c, const reduce_arguments *job) {
    writes(c, job->out);
    reads(c, job->in);
}

static void product_touches(command *c, const product_arguments *job) {
    reads(c, job->a);
    reads(c, job->b);
    ends_in(c, &job->after);
}

static void factor_touches(command *c, const factor_arguments *job) {
    reads(c, job->in);
    writes(c, job->mids);
    touches(c, job->radii, job->bfloat16 ? BFLOAT16_BYTES : precision_bytes(job->in.precision),
            true);
}

static void finish_touches(command *c, const finish_arguments *job) {
    reads(c,
          job->blocks ? tensor_matrix(job->sums, 0, job->blocks + 1, job->sums.plane) : job->sums);
    ends_in(c, &job->after);
}

bool commands_conflict(const command *a, const command *b) {
    for (const byte_range *x = a->ranges; x < a->ranges + a->range_count; x++) {
        for (const byte_range *y = b->ranges; y < b->ranges + b->range_count; y++) {
            if ((x->written || y->written) && x->first < y->end && y->first < x->end)
                return true;
        }
    }
    return false;
}

void command_issue(cuda_device *d, command *c) {
    ON_DEVICE(d);
    launch *job = &c->launch;
    void *arguments[] = {&job->arguments};
    if (c->is_gemm)
        blas_issue(d, &c->gemm);
    else
        (void)DRIVER(d, cuLaunchKernel, d->kernels[job->precision][job->kernel], job->grid.x,
                     job->grid.y, job->grid.z, job->block.x, job->block.y, job->block.z, 0,
                     d->stream, arguments, nullptr);
}

static void submit(cuda_device *d, command *c) {
    command_list *list = d->noting;
    if (!list) {
        command_issue(d, c);
        return;
    }
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        command *more = reallocarray(list->commands, capacity, sizeof *more);
        if (!more) {
            gpu_fail(&d->gpu, "recording a step", "the host is out of memory");
            return;
        }
        list->commands = more;
        list->capacity = capacity;
    }
    list->commands[list->count++] = *c;
}

#define TOUCH_IF_CHOSEN(name, kind)                                                                \
    if (job->kernel == KERNEL_##name)                                                              \
        kind##_touches(&c, &job->arguments.kind);

void submit_launch(gpu *g, const launch *job) {
    command c = {.launch = *job};
    if (job->kernel <= LAST_MAP_KERNEL)
        map_touches(&c, &job->arguments.map);
    DINN_KERNELS(TOUCH_IF_CHOSEN)
    submit(device_of(g->backend), &c);
}

void submit_gemm(gpu *g, const gemm_arguments *job) {
    size_t size = job->bfloat16 ? BFLOAT16_BYTES : precision_bytes(job->out.precision);
    command c = {true, .gemm = *job};
    touches(&c, job->a, size, false);
    touches(&c, job->b, size, false);
    touches(&c, tensor_matrix((tensor){g->scratch}, job->workspace, 1, g->workspace_bytes), 1,
            true);
    writes(&c, job->out);
    submit(device_of(g->backend), &c);
}
