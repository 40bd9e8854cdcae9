// An OpenCL layer that makes PoCL, or any driver, pose as other devices and have their faults. The
// loader takes it from OPENCL_LAYERS, and CLBlast sees it too. The environment says what it does:
//   DINN_LAYER_TYPE        "card", a GPU with memory of its own, or "processor"
//   DINN_LAYER_VENDOR, _NAME, _PROFILE, _MEMORY (MiB)
//   DINN_LAYER_NO_FLOAT64  if set, it has none, and a program with a double does not compile
//   DINN_LAYER_PATCH       "old|new|old|new...": changes to each program's text
//   DINN_LAYER_FAIL_AFTER  launches fail after this many
//   DINN_LAYER_TRACE       a file that gets "compiled KERNEL" for each of dinn's that is, and
//                          "ran KERNEL START END M N K" for each launch: nanoseconds, and a
//                          product's sizes
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch below, own;
static FILE *trace;

static const char *setting(const char *name) {
    char variable[64];
    snprintf(variable, sizeof variable, "DINN_LAYER_%s", name);
    return getenv(variable);
}

static cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *size_to) {
    if (size_to)
        *size_to = size;
    if (to && room < size)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, size);
    return CL_SUCCESS;
}

static cl_int describe(cl_device_id device, cl_device_info which, size_t room, void *to,
                       size_t *size_to) {
    const char *text = which == CL_DEVICE_VENDOR    ? setting("VENDOR")
                       : which == CL_DEVICE_NAME    ? setting("NAME")
                       : which == CL_DEVICE_PROFILE ? setting("PROFILE")
                                                    : nullptr;
    const char *memory = setting("MEMORY"), *type = setting("TYPE");
    bool card = type && strcmp(type, "card") == 0;
    cl_ulong number = 0;
    if (text)
        return answer(text, strlen(text) + 1, room, to, size_to);
    if (which == CL_DEVICE_HOST_UNIFIED_MEMORY && card)
        return answer(&(cl_bool){CL_FALSE}, sizeof(cl_bool), room, to, size_to);
    if (which == CL_DEVICE_TYPE && type)
        number = card ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    else if (which == CL_DEVICE_GLOBAL_MEM_SIZE && memory)
        number = strtoul(memory, nullptr, 10) << 20;
    else if (which != CL_DEVICE_DOUBLE_FP_CONFIG || !setting("NO_FLOAT64"))
        return below.clGetDeviceInfo(device, which, room, to, size_to);
    return answer(&number, sizeof number, room, to, size_to);
}

// Frees `text`.
static char *replaced(char *text, const char *old, const char *new) {
    char *result, *rest = text;
    size_t size;
    FILE *out = open_memstream(&result, &size);
    for (char *at; (at = strstr(rest, old)); rest = at + strlen(old))
        fprintf(out, "%.*s%s", (int)(at - rest), rest, new);
    fputs(rest, out);
    fclose(out);
    free(text);
    return result;
}

// dinn and CLBlast each give one string.
static cl_program create_program(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_int *result) {
    const char *patch = setting("PATCH");
    char *text = lengths ? strndup(*strings, *lengths) : strdup(*strings);
    char *patches = strdup(patch ? patch : ""), *rest = patches;
    for (char *old; (old = strsep(&rest, "|")) && rest;)
        text = replaced(text, old, strsep(&rest, "|"));
    const char *kernel = strstr(text, "void run_");
    if (kernel && trace)
        fprintf(trace, "compiled %.*s\n", (int)strcspn(kernel + 5, "("), kernel + 5);
    if (kernel && setting("NO_FLOAT64"))
        text = replaced(text, "double", "no_such_type");
    cl_program program =
        below.clCreateProgramWithSource(context, 1, (const char **)&text, nullptr, result);
    free(patches);
    free(text);
    return program;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *result) {
    properties |= trace ? CL_QUEUE_PROFILING_ENABLE : 0;
    return below.clCreateCommandQueue(context, device, properties, result);
}

typedef struct launch {
    struct launch *next;
    cl_event event;
    char name[64];
    int sizes[3];
} launch;

static int sizes[3]; // the first arguments of CLBlast's products
static launch *first, **last = &first;

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index < 3)
        sizes[index] = size == sizeof(int) ? *(const int *)value : 0;
    return below.clSetKernelArg(kernel, index, size, value);
}

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                      const size_t *all, const size_t *block, cl_uint waits, const cl_event *wait,
                      cl_event *event) {
    static long launches;
    const char *limit = setting("FAIL_AFTER");
    if (limit && ++launches > strtol(limit, nullptr, 10))
        return CL_OUT_OF_RESOURCES;
    if (!trace)
        return below.clEnqueueNDRangeKernel(queue, kernel, axes, offset, all, block, waits, wait,
                                            event);
    launch *noted = *last = calloc(1, sizeof *noted);
    last = &noted->next;
    memcpy(noted->sizes, sizes, sizeof sizes);
    below.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof noted->name, noted->name,
                          nullptr);
    cl_int result = below.clEnqueueNDRangeKernel(queue, kernel, axes, offset, all, block, waits,
                                                 wait, &noted->event);
    if (event && result == CL_SUCCESS)
        below.clRetainEvent(*event = noted->event);
    return result;
}

static cl_int finish(cl_command_queue queue) {
    cl_int result = below.clFinish(queue);
    for (launch *next; first; first = next) {
        unsigned long long start = 0, end = 0;
        below.clGetEventProfilingInfo(first->event, CL_PROFILING_COMMAND_START, sizeof start,
                                      &start, nullptr);
        below.clGetEventProfilingInfo(first->event, CL_PROFILING_COMMAND_END, sizeof end, &end,
                                      nullptr);
        fprintf(trace, "ran %s %llu %llu %d %d %d\n", first->name, start, end, first->sizes[0],
                first->sizes[1], first->sizes[2]);
        below.clReleaseEvent(first->event);
        next = first->next;
        free(first);
    }
    last = &first;
    return result;
}

cl_int clGetLayerInfo(cl_layer_info which, size_t room, void *to, size_t *size_to) {
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    return which == CL_LAYER_API_VERSION ? answer(&version, sizeof version, room, to, size_to)
                                         : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_to,
                   const cl_icd_dispatch **dispatch) {
    *entries_to = sizeof own / sizeof(void *);
    memcpy(&below, target, (entries < *entries_to ? entries : *entries_to) * sizeof(void *));
    own = (cl_icd_dispatch){.clGetDeviceInfo = describe,
                            .clCreateCommandQueue = create_queue,
                            .clCreateProgramWithSource = create_program,
                            .clSetKernelArg = set_argument,
                            .clEnqueueNDRangeKernel = enqueue,
                            .clFinish = finish};
    *dispatch = &own;
    const char *path = setting("TRACE");
    trace = path ? fopen(path, "w") : nullptr;
    return CL_SUCCESS;
}
