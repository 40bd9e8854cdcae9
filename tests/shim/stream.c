// The driver's streams, launches and graphs.
#include <fenv.h>
#include <string.h>

#include "base/arena.h"
#include "base/random.h"
#include "base/util.h"
#include "shim.h"

enum { MOST_NODES = 4096, MOST_PARENTS = 64, MOST_ARGUMENT_BYTES = 4096 };

struct CUgraphNode_st {
    void (*run)(const void *job);
    void *job;
    CUgraphNode parents[MOST_PARENTS];
    size_t parent_count, depth;
    size_t ran_in; // the launch that last ran it
};

struct CUgraph_st {
    arena memory;
    size_t users, node_count;
    CUgraphNode nodes[MOST_NODES];
};

struct CUstream_st {
    CUgraph capturing;
    CUgraphNode next_parents[MOST_PARENTS];
    size_t parent_count;
};

bool shim_is_capturing(CUstream stream) { return stream->capturing; }

// A card knows nothing of the host's floating-point mode.
static void run_on_card(void (*run)(const void *job), const void *job) {
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    run(job);
    fesetenv(&hosts);
}

void shim_enqueue(CUstream stream, void (*run)(const void *job), const void *job, size_t bytes) {
    CUgraph graph = stream->capturing;
    if (!graph) {
        run_on_card(run, job);
        return;
    }
    CUgraphNode node = arena_take(&graph->memory, 1, sizeof *node);
    INSIST(node && graph->node_count < MOST_NODES);
    *node = (struct CUgraphNode_st){run, arena_take(&graph->memory, 1, bytes), .depth = 1};
    INSIST(node->job);
    memcpy(node->job, job, bytes);
    for (size_t i = 0; i < stream->parent_count; i++) {
        node->parents[node->parent_count++] = stream->next_parents[i];
        node->depth = size_max(node->depth, stream->next_parents[i]->depth + 1);
    }
    stream->next_parents[0] = graph->nodes[graph->node_count++] = node;
    stream->parent_count = 1;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    IN_CONTEXT;
    INSIST((*stream = calloc(1, sizeof **stream)));
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    IN_CONTEXT;
    INSIST(!stream->capturing);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    IN_CONTEXT;
    free(stream);
    return CUDA_SUCCESS;
}

typedef struct {
    CUfunction kernel;
    shim_extent grid, block;
    alignas(16) char arguments[MOST_ARGUMENT_BYTES];
} launch;

static void run_launch(const void *job) {
    const launch *l = job;
    shim_run_grid(l->kernel, l->arguments, l->grid, l->block);
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared_bytes, CUstream stream,
                        void **arguments, void **extra) {
    IN_CONTEXT;
    INSIST(gx > 0 && gx <= INT32_MAX && gy > 0 && gy <= UINT16_MAX && gz > 0 && gz <= UINT16_MAX);
    INSIST(bx * by * bz > 0 && bx * by * bz <= 256); // the kernels' launch bound
    INSIST(kernel->argument_bytes <= MOST_ARGUMENT_BYTES && !shared_bytes && !extra);
    launch l = {kernel, {gx, gy, gz}, {bx, by, bz}};
    memcpy(l.arguments, arguments[0], kernel->argument_bytes);
    shim_enqueue(stream, run_launch, &l, sizeof l);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    IN_CONTEXT;
    INSIST(!stream->capturing && (stream->capturing = calloc(1, sizeof *stream->capturing)));
    stream->capturing->users = 1;
    stream->parent_count = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **parents,
                                   const CUgraphEdgeData **edges, size_t *count) {
    IN_CONTEXT;
    INSIST(stream->capturing && edges && !graph);
    if (id)
        *id = (cuuint64_t)stream->capturing;
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *parents = stream->next_parents;
    *count = stream->parent_count;
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *parents,
                                              const CUgraphEdgeData *edges, size_t count,
                                              unsigned flags) {
    IN_CONTEXT;
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        stream->parent_count = 0;
    INSIST(stream->capturing && stream->parent_count + count <= MOST_PARENTS);
    for (size_t i = 0; i < count; i++)
        stream->next_parents[stream->parent_count++] = parents[i];
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    IN_CONTEXT;
    INSIST((*graph = stream->capturing));
    stream->capturing = nullptr;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags) {
    IN_CONTEXT;
    graph->users++;
    *ready = (CUgraphExec)graph;
    shim_count.nodes = graph->node_count;
    shim_count.depth = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        shim_count.depth = size_max(shim_count.depth, graph->nodes[i]->depth);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    IN_CONTEXT;
    if (--graph->users == 0) {
        arena_free(&graph->memory);
        free(graph);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec ready) { return cuGraphDestroy((CUgraph)ready); }

static void run_after_parents(CUgraphNode node, size_t number) {
    if (node->ran_in == number)
        return;
    for (size_t i = 0; i < node->parent_count; i++)
        run_after_parents(node->parents[(i + number) % node->parent_count], number);
    run_on_card(node->run, node->job);
    node->ran_in = number;
}

// Nodes drawn at random run as early as their edges let them.
CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    IN_CONTEXT;
    INSIST(!stream->capturing);
    CUgraph graph = (CUgraph)ready;
    size_t order[MOST_NODES], number = ++shim_count.graph_launches;
    random_permutation(order, graph->node_count, number);
    for (size_t i = 0; i < graph->node_count; i++)
        run_after_parents(graph->nodes[order[i]], number);
    return CUDA_SUCCESS;
}
