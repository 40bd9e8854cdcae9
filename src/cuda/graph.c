// In a graph a command waits only for those before it that touch the same memory. So a product's
// midpoint and radius, a layer's two backward products and the updates of finished layers overlap.
#include "cuda/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "cuda/blas.h"

struct recording {
    routine calls;
    command_list list;
    bool with_blas; // whether cuBLAS was trusted when the list was begun
    size_t replays;
    CUgraphExec graph;
};

// What is known of a command that has been captured.
typedef struct {
    CUgraphNode *ends; // a cuBLAS product may be several nodes
    size_t end_count;
    size_t *parents, parent_count;
    size_t implied_for; // 1 + the last command that was found to wait for this one through another
} captured;

static void note_commands(cuda_device *d, recording *r) {
    if (r->graph) {
        ON_DEVICE(d);
        d->driver.cuGraphExecDestroy(r->graph);
    }
    *r =
        (recording){r->calls, {r->list.commands, .capacity = r->list.capacity}, blas_is_trusted(d)};
    d->noting = &r->list;
    r->calls.run(r->calls.context);
    d->noting = nullptr;
}

recording *cuda_record(dinn_backend *backend, routine calls) {
    recording *r = calloc(1, sizeof *r);
    if (r) {
        r->calls = calls;
        note_commands(device_of(backend), r);
    } else {
        gpu_fail(gpu_of(backend), "recording a step", "the host is out of memory");
    }
    return r;
}

// Leaves out each parent that another one already waits for.
static size_t find_parents(size_t *parents, captured *all, const command *commands, size_t own) {
    size_t count = 0;
    for (size_t i = own; i-- > 0;) {
        bool implied = all[i].implied_for == own + 1;
        if (!implied && !commands_conflict(&commands[i], &commands[own]))
            continue;
        if (!implied)
            parents[count++] = i;
        for (size_t p = 0; p < all[i].parent_count; p++)
            all[all[i].parents[p]].implied_for = own + 1;
    }
    return count;
}

static dinn_status capture_command(cuda_device *d, arena *memory, captured *all, command *commands,
                                   size_t own, size_t *found) {
    captured *c = &all[own];
    c->parent_count = find_parents(found, all, commands, own);
    TAKE(memory, c->parents, c->parent_count);
    memcpy(c->parents, found, c->parent_count * sizeof *found);
    (void)DRIVER(d, cuStreamUpdateCaptureDependencies_v2, d->stream, nullptr, nullptr, 0,
                 CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    for (size_t p = 0; p < c->parent_count; p++)
        (void)DRIVER(d, cuStreamUpdateCaptureDependencies_v2, d->stream, all[found[p]].ends,
                     nullptr, all[found[p]].end_count, CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
    command_issue(d, &commands[own]);
    CUstreamCaptureStatus status;
    const CUgraphNode *ends;
    const CUgraphEdgeData *edges;
    if (!DRIVER(d, cuStreamGetCaptureInfo_v3, d->stream, &status, nullptr, nullptr, &ends, &edges,
                &c->end_count))
        return gpu_status(&d->gpu);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE || c->end_count == 0)
        return FAIL(DINN_FAILED, "a command left no node");
    KEEP(c->ends, arena_take(memory, c->end_count, sizeof(CUgraphNode)));
    memcpy(c->ends, ends, c->end_count * sizeof(CUgraphNode));
    return DINN_OK;
}

static dinn_status capture_commands(cuda_device *d, arena *memory, const command_list *list) {
    captured *all;
    size_t *found;
    TAKE(memory, all, list->count);
    TAKE(memory, found, list->count);
    for (size_t i = 0; i < list->count; i++)
        TRY(capture_command(d, memory, all, list->commands, i, found));
    return DINN_OK;
}

// Nothing runs during a capture, so its failure harms no result: the commands go on one by one.
static void capture(cuda_device *d, recording *r) {
    ON_DEVICE(d);
    arena memory = {0};
    CUgraph graph = nullptr;
    dinn_status status = DINN_OK;
    if (DRIVER(d, cuStreamBeginCapture, d->stream, CU_STREAM_CAPTURE_MODE_RELAXED)) {
        status = capture_commands(d, &memory, &r->list);
        device_check(d, "cuStreamEndCapture", d->driver.cuStreamEndCapture(d->stream, &graph));
    }
    if (status == DINN_OK && !DRIVER(d, cuGraphInstantiateWithFlags, &r->graph, graph, 0))
        status = gpu_status(&d->gpu);
    if (graph)
        d->driver.cuGraphDestroy(graph);
    arena_free(&memory);
    if (status != DINN_OK) {
        snprintf(d->gpu.backend->note, sizeof d->gpu.backend->note,
                 "steps are slower, as they are not replayed as a graph: %s", dinn_last_error());
        r->graph = nullptr;
        *d->gpu.failure = '\0';
    }
}

// The first replay goes to the stream, so that cuBLAS has loaded its kernels before a capture.
void cuda_replay(dinn_backend *backend, recording *r) {
    cuda_device *d = device_of(backend);
    if (r->with_blas && !blas_is_trusted(d))
        note_commands(d, r);
    if (r->replays++ == 1 && cuda_finish(backend) == DINN_OK)
        capture(d, r);
    ON_DEVICE(d);
    if (r->graph)
        (void)DRIVER(d, cuGraphLaunch, r->graph, d->stream);
    for (size_t i = 0; !r->graph && i < r->list.count; i++)
        command_issue(d, &r->list.commands[i]);
}

void cuda_forget(dinn_backend *backend, recording *r) {
    cuda_device *d = device_of(backend);
    ON_DEVICE(d);
    if (r->graph)
        d->driver.cuGraphExecDestroy(r->graph);
    free(r->list.commands);
    free(r);
}
