#include "store/process_file.h"

#include "process/process.h"
#include "store/network_file.h"

constexpr double LARGEST_VALUE = 1e100;

// The arrays have the shapes that they have in memory: a row for each feature or target, and
// `inner` transposed.
typedef struct {
    const char *name;
    h5_shape shape;
    double *values;
    span allowed;
} process_part;

enum { ARRAYS = 4 };

static process_part array_of(const gaussian_process *g, size_t index) {
    size_t count = g->points.count;
    span any = {-LARGEST_VALUE, LARGEST_VALUE};
    return (process_part[ARRAYS]){
        {"/process/points", H5_MATRIX(g->points.columns, count), g->points.values, any},
        {"/process/weights", H5_MATRIX(g->weights.columns, count), g->weights.values, any},
        {"/process/bandwidths",
         H5_VECTOR(g->points.columns),
         g->bandwidths,
         {LEAST_BANDWIDTH, MOST_BANDWIDTH}},
        {"/process/inner", H5_MATRIX(count, count), g->inner, any}}[index];
}

void process_file_write(h5_file *file, const dinn_model *model) {
    const gaussian_process *g = model->process;
    write_scaling(file, "/input", &model->input);
    write_scaling(file, "/output", &model->output);
    for (size_t i = 0; i < ARRAYS; i++) {
        process_part part = array_of(g, i);
        if (part.values)
            h5_write(file, part.name, H5T_IEEE_F64LE, part.shape, part.values, 1);
    }
    h5_write_number(file, "/process", "signal_variance", H5T_IEEE_F64LE, g->signal_variance);
    h5_write_number(file, "/process", "noise_variance", H5T_IEEE_F64LE, g->noise_variance);
    h5_write_number(file, "/process", "log_marginal_likelihood", H5T_IEEE_F64LE, g->log_likelihood);
}

static double read_variance(h5_file *file, const char *name) {
    double variance = h5_read_number(file, "/process", name);
    if (!(0 < variance && variance <= LARGEST_VALUE))
        h5_reject(file, "/process: %s is %g", name, variance);
    return variance;
}

dinn_status process_file_read(dinn_model *model, h5_file *file) {
    h5_shape points = h5_measure(file, "/process/points", 2).shape,
             weights = h5_measure(file, "/process/weights", 2).shape;
    TRY(file->status);
    TRY(read_scaling(&model->input, file, "/input", points.rows));
    TRY(read_scaling(&model->output, file, "/output", weights.rows));
    TRY(process_create(model, points.columns, h5_has(file, "/process/inner")));
    gaussian_process *g = model->process;
    for (size_t i = 0; i < ARRAYS; i++) {
        process_part part = array_of(g, i);
        if (part.values)
            h5_read_within(part.values, file, part.name, part.shape, part.allowed);
    }
    g->signal_variance = read_variance(file, "signal_variance");
    g->noise_variance = read_variance(file, "noise_variance");
    g->log_likelihood = h5_read_number(file, "/process", "log_marginal_likelihood");
    return file->status;
}
