// dinn: train neural networks on interval data, and predict intervals that are guaranteed to hold.
//
// A function that can fail returns a status and leaves its message in dinn_last_error(); it never
// prints or exits. Results come first among the arguments. Functions set the floating-point mode
// and locale that they need and give the caller's back. Freeing NULL does nothing. A backend serves
// one thread at a time.
#ifndef DINN_H
#define DINN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DINN_VERSION "0.1.0"

// The program's exit codes are these values.
typedef enum {
    DINN_OK = 0,
    DINN_FAILED = 1,
    DINN_BAD_INPUT = 2,
    DINN_BLEW_UP = 3, // training diverged or its bounds are useless; a model is still returned
    DINN_STOPPED = 4, // training was asked to stop, or the call was cancelled
} dinn_status;

// The library's DINN_VERSION, which may be later than this header's.
const char *dinn_version(void);
// Why the last call on this thread did not return DINN_OK.
const char *dinn_last_error(void);

// The real numbers from lower to upper. An infinite end means unbounded on that side.
typedef struct {
    double lower, upper;
} dinn_interval;

typedef enum { DINN_FLOAT32, DINN_FLOAT64 } dinn_precision;

typedef enum {
    DINN_PRODUCT_FAST,  // midpoint-radius, with an a-priori bound on rounding
    DINN_PRODUCT_EXACT, // the endpoint hull of every term, under directed rounding
} dinn_product;

// ---- Backends ----

typedef struct dinn_backend dinn_backend;

// Zeroed options are the defaults: the first that works of a CUDA card, an OpenCL GPU and the
// processor. A backend or variant that is named never gives way to another when it opens.
typedef struct {
    const char *name;    // "auto", "cuda", "opencl", "cpu" or "reference"
    const char *variant; // "auto", or one that dinn_backend_list gives
    int threads;
    bool ieee_only; // when choosing a variant, pass over those that rest on a probed device model
    int device;     // the card's number, from 0
    // While this is not 0, calls on the backend soon give up with DINN_STOPPED, and save nothing.
    // Another thread or a signal handler may set it. It must outlive the backend, or be NULL.
    const volatile int *cancel;
} dinn_backend_options;

// The texts last as long as the backend. If a probe fails later, `variant`, `basis` and `note`
// change.
typedef struct {
    const char *name, *variant;
    int threads;
    const char *basis;  // dinn_backend_basis of the float32 fast product
    const char *device; // the card's name, or NULL
    int devices;        // how many cards there are
    const char *note;   // why something faster is not in use, or NULL
    bool by_name_only;  // an OpenCL device that is no GPU, and so never a default
} dinn_backend_info;

// Tests the backend's arithmetic, and fails if that is wrong.
dinn_status dinn_backend_open(dinn_backend **backend, const dinn_backend_options *options);
void dinn_backend_close(dinn_backend *backend);
dinn_backend_info dinn_backend_describe(const dinn_backend *backend);
// What bounds rest on: "ieee754" alone, or also a "probed" model of a device or library.
const char *dinn_backend_basis(const dinn_backend *backend, dinn_precision precision,
                               dinn_product product);
// The options that open each backend and variant, best first. False past the last.
bool dinn_backend_list(dinn_backend_options *options, size_t index);

// ---- Validation ----

typedef struct {
    const char *operation;
    dinn_precision precision;
    size_t cases;
    size_t containment_failures; // results that miss an attained value, or are NaN
    size_t mismatches;           // results that differ from the reference's by more than is allowed
    double worst_width_ratio;    // to the reference's; 0 where there are no widths
} dinn_finding;

typedef enum { DINN_VERDICT_PASSED, DINN_VERDICT_FAILED, DINN_VERDICT_ABSENT } dinn_verdict;

typedef struct {
    dinn_verdict verdict;
    const char *reason; // the first failure, or why the backend is absent; else NULL
    const char *device; // the card's name, or NULL
    size_t count;
    const dinn_finding *findings;
} dinn_validation;

// Opens a backend, such as one that dinn_backend_list gives, and checks its operations and whole
// training steps against the reference. `quick` leaves out the large shapes. A backend that fails
// still gives DINN_OK and a report.
dinn_status dinn_validate(dinn_validation **report, const dinn_backend_options *options,
                          bool quick);
void dinn_validation_free(dinn_validation *report);

// ---- Arithmetic ----

typedef enum {
    DINN_ADD,
    DINN_SUB,
    DINN_MUL,
    DINN_DIV,
    DINN_MIN,
    DINN_MAX,
    DINN_SQUARE, // this and the rest take one operand
    DINN_SQRT,
    DINN_ABS,
    DINN_EXP,
    DINN_LOG,
    DINN_TANH,
    DINN_SIGMOID,
    DINN_MIDPOINT, // this and the rest enclose a measure of the interval
    DINN_RADIUS,
    DINN_WIDTH,
    DINN_BETA,
} dinn_operation;

// out[i] contains the operation's range over a[i] and b[i]. Operands are first rounded outward to
// the precision. `b` is NULL for one operand; `out` may be `a` or `b`.
dinn_status dinn_apply(dinn_interval *out, dinn_backend *backend, dinn_operation operation,
                       dinn_precision precision, size_t count, const dinn_interval *a,
                       const dinn_interval *b);

// out (m x n) contains every product of a real matrix in a (m x k) and one in b (k x n). Row-major.
dinn_status dinn_matmul(dinn_interval *out, dinn_backend *backend, dinn_product product,
                        dinn_precision precision, size_t m, size_t k, size_t n,
                        const dinn_interval *a, const dinn_interval *b);

// Matrices of intervals that stay on a backend's device between operations. Free them before the
// backend.
typedef struct dinn_tensor dinn_tensor;

typedef struct {
    size_t batches, rows, columns;
} dinn_shape;

// Arrays are row-major, and are rounded outward to the precision. With no values it holds zeros.
dinn_status dinn_tensor_create(dinn_tensor **t, dinn_backend *backend, dinn_precision precision,
                               dinn_shape shape, const dinn_interval *values);
dinn_status dinn_tensor_write(dinn_tensor *t, const dinn_interval *values);
// Waits for the device. A failure of an earlier operation may show only here.
dinn_status dinn_tensor_read(dinn_interval *values, const dinn_tensor *t);
dinn_shape dinn_tensor_shape(const dinn_tensor *t);
// Exchanges its rows and columns, and moves no data.
void dinn_tensor_transpose(dinn_tensor *t);
void dinn_tensor_free(dinn_tensor *t);

// As dinn_apply and dinn_matmul, on tensors of one backend and precision. An operand is repeated
// along any axis of length 1; for a product, only along its batches. A product's `out` is neither
// factor.
dinn_status dinn_tensor_apply(dinn_tensor *out, dinn_operation operation, const dinn_tensor *a,
                              const dinn_tensor *b);
dinn_status dinn_tensor_matmul(dinn_tensor *out, dinn_product product, const dinn_tensor *a,
                               const dinn_tensor *b);

// ---- Recipes, data and models ----

typedef struct dinn_recipe dinn_recipe;
typedef struct dinn_data dinn_data;
typedef struct dinn_model dinn_model;

// Reads a YAML recipe, or starts from the defaults if `path` is NULL, and then applies settings
// such as "stages.1.optimizer=sgd".
dinn_status dinn_recipe_read(dinn_recipe **recipe, const char *path, const char *const *settings,
                             size_t count);
void dinn_recipe_free(dinn_recipe *recipe);
// The recipe's data file, or NULL.
const char *dinn_recipe_data_file(const dinn_recipe *recipe);

// Reads a text table, an HDF5 data set or images, keeping the rows that have every value.
// Rows of over 64 MiB stay on disk: a data set's in its file, and a table's in scratch files. Later
// calls fail if that file has been written to.
dinn_status dinn_data_read(dinn_data **data, const dinn_recipe *recipe, const char *path);
// Reads a model's columns by the rules that it stores, after any settings of "data." keys. Without
// targets, every row is kept.
dinn_status dinn_data_read_for(dinn_data **data, const dinn_model *model, const char *path,
                               bool targets, const char *const *settings, size_t count);
// A column in the caller's memory. It has numbers, which are exact, or else texts, which are read
// as a file's cells are. NaN and NULL are missing values.
typedef struct {
    const char *name;
    const double *numbers;
    const double *uppers; // if not NULL, `numbers` are lower ends, and no tolerance applies
    size_t stride;        // in items, from a row to the next; 0 counts as 1
    const char *const *texts;
} dinn_column;

typedef struct {
    size_t rows, count;
    const dinn_column *columns;
} dinn_table;

// The same two for a table in memory, by the same rules. They keep no pointer into it.
dinn_status dinn_data_copy(dinn_data **data, const dinn_recipe *recipe, const dinn_table *table);
dinn_status dinn_data_copy_for(dinn_data **data, const dinn_model *model, const dinn_table *table,
                               bool targets, const char *const *settings, size_t count);

// The rows that were kept, and their features: rows x features, in raw units, with NaN ends where
// one is missing.
size_t dinn_data_rows(const dinn_data *data);
dinn_status dinn_data_features(dinn_interval *features, const dinn_data *data);
// A few lines on what was read and what was left out.
const char *dinn_data_summary(const dinn_data *data);
// Brings the rows into memory, whatever their size. Training then keeps them on the device.
dinn_status dinn_data_hold(dinn_data *data);
void dinn_data_free(dinn_data *data);
// Writes the rows that dinn_data_read would keep to `out`, as an HDF5 data set. The caller frees
// the summary with free().
dinn_status dinn_data_prepare(char **summary, const dinn_recipe *recipe, const char *path,
                              const char *out);

dinn_status dinn_model_load(dinn_model **model, const char *path);
dinn_status dinn_model_save(const dinn_model *model, const char *path);
dinn_precision dinn_model_precision(const dinn_model *model);
size_t dinn_model_features(const dinn_model *model);
size_t dinn_model_targets(const dinn_model *model);
// Its outputs are then logits, in `dinn_verify` and `dinn_model_export`.
bool dinn_model_classifies(const dinn_model *model);
// Of a feature, or with `target` of a target. NULL past the last.
const char *dinn_model_name(const dinn_model *model, bool target, size_t index);
// A few lines on its accuracy, width, coverage and guarantees, as training left them; or "".
const char *dinn_model_summary(const dinn_model *model);
void dinn_model_free(dinn_model *model);

// Describes a model or data set file as a JSON object, which the caller frees with free().
dinn_status dinn_file_describe(char **json, const char *path);
dinn_status dinn_model_describe(char **json, const dinn_model *model);
// Fails if a file could not be saved at `path`, and changes nothing. A save replaces the old file
// only once the new one is whole.
dinn_status dinn_file_check_writable(const char *path);

// ---- Training ----

typedef struct {
    size_t stage, stages; // `stage` counts from 1
    const char *kind, *optimizer;
    size_t epoch, epochs; // epoch 0 is the state before the first step
    size_t step, steps;   // within the stage
    size_t earlier_steps; // of those, the ones before the checkpoint that it resumed from
    bool epoch_done;      // false between the reports of a long epoch
    double seconds;       // since the stage began, or was resumed
    // As of the last whole epoch, in the targets' units, on the held-out rows if there are any:
    bool held_out;
    dinn_interval mse;
    double mean_width;
    double step_milliseconds;
    const char *remark; // a line on something other than an epoch, with only the stage's fields
                        // set; or NULL
    size_t validated_steps, validated_cases; // so far in the stage, with validate_every
    const char *ending; // why the stage ended, in its last report; otherwise NULL
} dinn_progress;

typedef void dinn_progress_callback(const dinn_progress *progress, void *context);

// Processes, or threads with a backend each, that train one model together. Each calls dinn_train
// with the same recipe and data, and takes its share of every batch. If one is cancelled, or
// returns DINN_FAILED or DINN_BAD_INPUT, the others may wait for it for ever, and the caller must
// end them.
typedef struct {
    int rank, size; // a size of 0 or 1 is no team
    // Sends to one rank while it receives from another, like MPI_Sendrecv. Either count may be 0.
    // False on a failure.
    bool (*exchange)(void *context, int to, const void *sent, size_t sent_bytes, int from,
                     void *received, size_t received_bytes);
    void *context;
} dinn_team;

// Zeroed options are a run with no reports and no checkpoints.
typedef struct {
    dinn_progress_callback *callback;
    // Asked between steps, up to 50 times a second. If it gives true, the run is saved and ends.
    bool (*should_stop)(void *context);
    void *context;
    // The file that holds the run's state. It is an error for it to exist unless `resume` is set.
    // The caller deletes it once the model is safe.
    const char *checkpoint;
    double checkpoint_seconds; // between saves; 0 for never, as is the next
    size_t checkpoint_steps;
    bool resume;    // go on from the checkpoint, if there is one
    dinn_team team; // rank 0 writes the checkpoints, and every rank reads them
} dinn_train_options;

// Runs the recipe's stages. With DINN_BLEW_UP, *model is the best that the run reached. `options`
// may be NULL.
dinn_status dinn_train(dinn_model **model, dinn_backend *backend, const dinn_recipe *recipe,
                       const dinn_data *data, const dinn_train_options *options);

// Times are from least to most, where the run has choices to make or its length is unsure.
typedef struct {
    const char *kind;         // a stage's, "set-up" or "summary"
    double step_milliseconds; // NaN if it takes none of the model's
    dinn_interval seconds;
} dinn_cost;

typedef struct {
    size_t parameters, training_rows;
    bool streams;        // whether the rows stay on disk
    size_t host_bytes;   // the process's peak so far, and what a checkpoint would add
    size_t device_bytes; // 0 if the backend has no memory of its own
    size_t count;
    dinn_cost costs[];
} dinn_estimate;

// Sets a run up and times a little of each stage. It writes nothing, and takes no note of a
// checkpoint. The caller frees the estimate with free().
dinn_status dinn_train_estimate(dinn_estimate **estimate, dinn_backend *backend,
                                const dinn_recipe *recipe, const dinn_data *data,
                                const dinn_train_options *options);

typedef struct {
    const size_t *layers; // inputs, hidden units..., outputs
    size_t layer_count, batch;
    dinn_precision precision;
    dinn_product product;
    double seconds; // spent on each kind of step
    unsigned long long seed;
    const dinn_recipe
        *recipe; // whose model.input and model.layers come before the dense layers; or NULL
} dinn_bench_options;

// Median milliseconds per whole training step, with I-Adam for `enclose` and otherwise Adam.
typedef struct {
    double point, enclose, bounds;
} dinn_bench_result;

dinn_status dinn_bench(dinn_bench_result *result, dinn_backend *backend,
                       const dinn_bench_options *options);

// ---- Prediction ----

// From box on, each is at most as wide as the one before it.
typedef enum {
    DINN_METHOD_AUTO, // affine, or box for one fitted to observed ranges or a classifier of images
    DINN_METHOD_BOX,  // intervals, from layer to layer
    DINN_METHOD_AFFINE, // affine forms, and back-substitution
    DINN_METHOD_TIGHT,  // the same on ever smaller pieces of the inputs, in float64
} dinn_method;

#define DINN_MOST_BUDGET 1000000

typedef struct {
    dinn_precision precision; // to compute in; usually dinn_model_precision()
    dinn_product product;
    bool real_arithmetic; // leave out the allowance for floating-point evaluation of the model
    dinn_method method;
    // For DINN_METHOD_TIGHT; 0 is the default. It stops once a bound is at most 1 + gap times as
    // wide as a range that is attained, or has taken `budget` pieces.
    double gap;
    size_t budget;
    bool attained;             // also give that range
    bool explain;              // also give each input's share of the width
    const char *const *limits; // such as "flow<=10", to be judged for each row
    size_t limit_count;
} dinn_predict_options;

// Arrays are rows x targets, in the targets' units, and NaN in rows that could not be predicted.
typedef struct {
    size_t rows, targets;
    const char *const *names;
    const double *mid;           // the midpoint weights' output at the inputs' midpoints
    const dinn_interval *bounds; // the enclosure
    // Per row: "ok", "unbounded", "missing COLUMN", "assumed the range of COLUMN" or "outside the
    // training range of COLUMN".
    const char *const *status;
    const char *method;
    const double
        *parameter_width;      // the part of the enclosure's width that exact inputs would leave
    const dinn_interval *band; // for the true target; NULL unless the model is calibrated
    double band_rate;
    bool band_is_empirical;        // its rate is an aim, and no guarantee
    const dinn_interval *attained; // NULL unless asked for, as are `shares`
    size_t features;
    const char *const *feature_names;
    const double *shares; // also x features; with the parameters' share they add up to 1
    size_t limit_count;
    const char *const *limits;
    const char *const *verdicts; // rows x limits: "holds", "fails" or "unknown"
    // At the inputs' midpoints, of a dropout network's samples or of a Gaussian process's next
    // observation. NULL for a plain network.
    const double *mean, *deviation;
    // Of a classifier, whose targets are its classes and whose `mid` and `bounds` are
    // probabilities: whether a class cannot be ruled out. Otherwise NULL.
    const bool *possible;
} dinn_prediction;

// Keeps every row's results in memory.
dinn_status dinn_predict(dinn_prediction **prediction, dinn_backend *backend,
                         const dinn_model *model, const dinn_data *data,
                         const dinn_predict_options *options);
void dinn_prediction_free(dinn_prediction *prediction);

// A model that stays on a backend between calls, for a few rows at a time or for one part of a
// prediction. The backend and the model must outlive it. Its options have no `attained`, `explain`
// or limits, and may be NULL.
typedef struct dinn_predictor dinn_predictor;

dinn_status dinn_predictor_open(dinn_predictor **predictor, dinn_backend *backend,
                                const dinn_model *model, const dinn_predict_options *options);
void dinn_predictor_close(dinn_predictor *predictor);
// The intervals that rows x features of readings stand for, by the tolerances and limits that the
// model stores. NaN is a missing reading, and gives NaN ends. A model whose rules need any other
// column, or that cuts windows, needs dinn_data_copy_for.
dinn_status dinn_predictor_read(dinn_interval *features, dinn_predictor *predictor,
                                const double *readings, size_t rows);
// From rows x features in raw units, to which no tolerance is added, to rows x targets. They give a
// dinn_prediction's `bounds`, `mid` and `band`.
dinn_status dinn_predictor_bounds(dinn_interval *out, dinn_predictor *predictor,
                                  const dinn_interval *features, size_t rows);
dinn_status dinn_predictor_mid(double *out, dinn_predictor *predictor,
                               const dinn_interval *features, size_t rows);
dinn_status dinn_predictor_band(dinn_interval *out, dinn_predictor *predictor,
                                const dinn_interval *features, size_t rows);

typedef enum {
    DINN_ROWS_ALL,
    DINN_ROWS_TRAINING,
    DINN_ROWS_HELD_OUT,
    DINN_ROWS_CALIBRATION,
    DINN_ROW_SETS
} dinn_rows;

#define DINN_NORMAL_RATE 0.9

// Means over rows and targets, in the targets' units.
typedef struct {
    size_t rows; // 0 if the subset is empty; the rest is then 0 too
    double midpoint_mse;
    dinn_interval interval_mse;
    double mean_width;
    double targets_enclosed;     // the share of targets that lie wholly inside their enclosure
    double mean_parameter_width; // the parameters' part of `mean_width`
    bool interval_targets, has_band, has_moments; // which of the next three groups apply
    double endpoint_rmse, overlap; // the second is the width in common over the width of both
    // 0 with no band. The interval score is its width, plus 2 / (1 - rate) times any miss.
    double band_coverage, mean_band_width, interval_score;
    // 0 for a plain network. The last two are those of a normal interval at DINN_NORMAL_RATE.
    double mean_mse, mean_sd, normal_coverage, normal_score;
    // Of a classifier, whose targets are its classes: the rows of that class, the share of them for
    // which it is the likeliest, and the share for which every other is ruled out.
    size_t class_rows;
    double accuracy, certified_accuracy;
} dinn_score;

// Means over the rows whose enclosure of a target is bounded, or 0 if there are none.
typedef struct {
    double width, parameter_width, attained_width;
} dinn_widths;

// What the predictions of all rows come to.
typedef struct {
    size_t rows, targets;
    size_t bounded, outside; // rows with bounds; those of them outside the training range
    const char *const *names;
    const char *method;
    double band_rate; // 0 with no band
    bool band_is_empirical;
    const dinn_widths *widths; // by target
    // If the data has targets: by target, and last over all of them. The other sets than all rows
    // are empty unless the data is what the model was trained on.
    const dinn_score *scores[DINN_ROW_SETS];
} dinn_totals;

// These two predict a page of rows at a time, so their memory does not grow with the data. The
// first writes comma-separated text, rounded outward, to `path` or, if that is NULL, to standard
// output.
dinn_status dinn_predict_to(dinn_totals **totals, const char *path, dinn_backend *backend,
                            const dinn_model *model, const dinn_data *data,
                            const dinn_predict_options *options);
dinn_status dinn_evaluate(dinn_totals **totals, dinn_backend *backend, const dinn_model *model,
                          const dinn_data *data, const dinn_predict_options *options);
void dinn_totals_free(dinn_totals *totals);
// The scores as a JSON object, which the caller frees with free().
dinn_status dinn_totals_describe(char **json, const dinn_totals *totals);

// ---- Other programs' networks and properties ----

// Reads a feed-forward ONNX network.
dinn_status dinn_model_import(dinn_model **model, const char *path);

// Gives new names to all the features, or to all the targets. It is for a model that was imported.
dinn_status dinn_model_rename(dinn_model *model, bool targets, const char *const *names,
                              size_t count);

typedef enum {
    DINN_FORMAT_ONNX, // the midpoint network
    DINN_FORMAT_C,    // a function NAME_bounds, which needs no library and no allocation
} dinn_format;

// `name` is for C, and may be NULL for "model".
dinn_status dinn_model_export(const dinn_model *model, const char *path, dinn_format format,
                              const char *name);

typedef enum { DINN_HOLDS, DINN_VIOLATED, DINN_UNKNOWN } dinn_outcome;

typedef struct {
    dinn_outcome outcome;
    size_t cases, pieces; // of the unsafe set; the boxes that were bounded
    size_t inputs, outputs;
    double values[]; // if it is violated: a counterexample, and then the midpoint weights' outputs
                     // there
} dinn_verification;

// Decides whether any input reaches the unsafe set that a VNN-LIB file describes, in about so many
// seconds at most. The caller frees the result with free().
dinn_status dinn_verify(dinn_verification **result, dinn_backend *backend, const dinn_model *model,
                        const char *path, double seconds, bool real_arithmetic);

// ---- Comparing models ----

// Zeroed options are the defaults. docs/comparing.md describes the JSON that these functions give,
// which the caller frees with free().
typedef struct {
    dinn_method method;
    size_t first_row,
        last_row; // the data rows to draw, from 1; 0 for the first 200 that are scored
    // Predictions are made on this backend, if it is not NULL. On the processor, folds may run side
    // by side on copies of both.
    dinn_backend *scoring;
    void (*remark)(const char *line, void *context); // called by one thread at a time
    void *context;
} dinn_study_options;

// Trains the recipe once for each fold, with no sight of that fold's rows, and scores it on them.
// The result is also written to `out`, unless that is NULL. With DINN_BLEW_UP, some folds did, and
// there is still a result.
dinn_status dinn_cross_validate(char **json, const char *out, dinn_backend *backend,
                                const dinn_recipe *recipe, const dinn_data *data,
                                const dinn_study_options *options);

typedef struct {
    const char *out;    // the best recipe goes here, once every trial has a result
    const char *folder; // holds a file for each trial; those that are there are not run again
    size_t part,
        parts; // runs only the trials whose number is `part` modulo `parts`; 0 parts is all
} dinn_search_options;

// Cross-validates random draws from the recipe's ranges. With DINN_BLEW_UP no trial ended well, and
// there is still a result.
dinn_status dinn_search(char **json, const dinn_search_options *where, dinn_backend *backend,
                        const dinn_recipe *recipe, const dinn_data *data,
                        const dinn_study_options *options);

typedef struct {
    const char *out;          // the page
    const char *figures;      // a folder that also gets each figure as a file; or NULL
    const char *const *files; // models, results of cross-validation, and at most one table or data
                              // set to score the models on
    size_t file_count;
    const char *const *settings; // of how that is read, as for dinn_data_read_for
    size_t setting_count;
} dinn_report_options;

// Writes one HTML page that needs no other file.
dinn_status dinn_report(const dinn_report_options *what, dinn_backend *backend,
                        const dinn_study_options *options);

#ifdef __cplusplus
}
#endif

#endif
