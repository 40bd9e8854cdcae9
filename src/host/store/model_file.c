#include "store/model_file.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "store/network_file.h"
#include "store/process_file.h"
#include "store/store.h"

static const char *const history_names[HISTORY_COLUMNS] = {
    "stage", "epoch", "rate", "loss_lower", "loss_upper", "mse_lower", "mse_upper", "mean_width"};

#define RECORD_TEXT(name) {#name, offsetof(training_record, name)}
static const struct {
    const char *name;
    size_t offset;
} record_texts[] = {RECORD_TEXT(recipe),  RECORD_TEXT(data_digest), RECORD_TEXT(date_order),
                    RECORD_TEXT(backend), RECORD_TEXT(basis),       RECORD_TEXT(guarantees),
                    RECORD_TEXT(outcome), RECORD_TEXT(summary),     RECORD_TEXT(version)};

static const char *const band_kinds[] = {
    [BAND_ROWS] = "rows", [BAND_GROUPS] = "groups", [BAND_POOLED] = "pooled"};

// A vector of the band's, with an element for each target or feature.
typedef struct {
    const char *name;
    double *values;
    size_t count;
} band_part;

enum { BAND_PARTS = 4 };

static band_part band_part_of(const dinn_model *model, size_t index) {
    const model_band *b = &model->band;
    size_t inputs = model->input.count, outputs = model->output.count;
    return (band_part[BAND_PARTS]){{"/band/factor", b->factor, outputs},
                                   {"/band/least_reach", b->least_reach, outputs},
                                   {"/band/radius_limit", b->radius_limit, inputs},
                                   {"/band/relative_limit", b->relative_limit, inputs}}[index];
}

static void write_band(h5_file *file, const dinn_model *model) {
    const model_band *band = &model->band;
    network_file_write(file, "/band", band->shape);
    network_file_write_parameters(file, "/band", band->shape);
    for (size_t i = 0; i < BAND_PARTS; i++) {
        band_part part = band_part_of(model, i);
        h5_write(file, part.name, H5T_IEEE_F64LE, H5_VECTOR(part.count), part.values, 1);
    }
    h5_write(file, "/band/ladder", H5T_IEEE_F64LE, H5_MATRIX(LADDER_RATES, model->output.count),
             band->ladder, 1);
    h5_write_number(file, "/band", "rate", H5T_IEEE_F64LE, band->rate);
    h5_write_number(file, "/band", "rows", H5T_STD_I64LE, (double)band->rows);
    h5_write_number(file, "/band", "groups", H5T_STD_I64LE, (double)band->groups);
    h5_write_text(file, "/band", "kind", band_kinds[band->kind]);
}

static void write_optimum(h5_file *file, model_optimum o) {
    h5_write_number(file, "/output", "directions", H5T_STD_I64LE, (double)o.directions);
    h5_write_number(file, "/output", "lambda", H5T_IEEE_F64LE, o.lambda);
    h5_write_number(file, "/output", "share", H5T_IEEE_F64LE, o.share);
    h5_write_number(file, "/output", "contraction", H5T_IEEE_F64LE, o.contraction);
}

static void write_dropout(h5_file *file, model_dropout d) {
    h5_write_number(file, "/layers", "dropout", H5T_IEEE_F64LE, d.rate);
    h5_write_number(file, "/layers", "jitter", H5T_IEEE_F64LE, d.jitter);
    h5_write_number(file, "/layers", "samples", H5T_STD_I64LE, (double)d.samples);
    h5_write_number(file, "/layers", "seed", H5T_STD_I64LE, d.seed);
}

static void write_list(h5_file *file, const char *name, hid_t type, const double *values,
                       size_t count) {
    if (count)
        h5_write(file, name, type, H5_VECTOR(count), values, 1);
}

void model_file_write(h5_file *file, const dinn_model *model) {
    const training_record *r = &model->record;
    if (model->process)
        process_file_write(file, model);
    else
        network_file_write(file, "", model);
    for (size_t end = 0; model->seen && end < 2; end++)
        h5_write(file, end ? "/input/highest" : "/input/lowest", H5T_IEEE_F64LE,
                 H5_VECTOR(model->input.count), (const double *)model->seen + end, 2);
    if (model->is_imported)
        h5_write_text(file, "/layers", "radii", "rounding");
    if (model->dropout.samples)
        write_dropout(file, model->dropout);
    if (model->fits_ranges || model->classifies)
        h5_write_text(file, "/output", "kind", model->classifies ? "classes" : "ranges");
    if (model->optimum.directions)
        write_optimum(file, model->optimum);
    if (model->band.shape)
        write_band(file, model);
    write_list(file, "/calibration_mask", H5T_STD_U32LE, r->calibration_mask, r->mask_words);
    if (r->time_step)
        h5_write_number(file, "/", "time_step", H5T_IEEE_F64LE, r->time_step);
    write_list(file, "/fingerprints", H5T_STD_U32LE, r->fingerprints, r->fingerprint_count);
    for (size_t i = 0; i < COUNT_OF(record_texts); i++)
        h5_write_texts(file, "/", record_texts[i].name, H5_SCALAR,
                       (const char *const *)((const char *)r + record_texts[i].offset));
    for (size_t c = 0; r->epochs && c < HISTORY_COLUMNS; c++)
        h5_write(file, h5_member("/history", history_names[c]).text,
                 c <= HISTORY_EPOCH ? H5T_STD_I64LE : H5T_IEEE_F64LE, H5_VECTOR(r->epochs),
                 r->history[c], 1);
    // They follow every text, so that the seal need not cover them.
    network_file_write_parameters(file, "", model);
}

dinn_status model_save(const dinn_model *model, const char *path) {
    h5_file file = h5_create(path);
    model_file_write(&file, model);
    return h5_close(&file);
}

static dinn_status read_list(double **values, size_t *count, h5_file *file, const char *name) {
    if (h5_has(file, name)) {
        *count = h5_measure(file, name, 1).shape.rows;
        TAKE(file->memory, *values, *count);
        h5_read(*values, file, name, H5_VECTOR(*count), 1);
    }
    return file->status;
}

static dinn_status read_record(training_record *r, h5_file *file) {
    for (size_t i = 0; i < COUNT_OF(record_texts); i++) {
        const char *name = record_texts[i].name;
        *(const char **)((char *)r + record_texts[i].offset) =
            h5_has_attribute(file, "/", name) ? h5_read_text(file, "/", name) : "";
    }
    r->epochs = h5_has(file, "/history") ? h5_measure(file, "/history/epoch", 1).shape.rows : 0;
    for (size_t c = 0; r->epochs && c < HISTORY_COLUMNS; c++) {
        TAKE(file->memory, r->history[c], r->epochs);
        h5_read(r->history[c], file, h5_member("/history", history_names[c]).text,
                H5_VECTOR(r->epochs), 1);
    }
    TRY(read_list(&r->calibration_mask, &r->mask_words, file, "/calibration_mask"));
    r->time_step =
        h5_has_attribute(file, "/", "time_step") ? h5_read_number(file, "/", "time_step") : 0;
    return read_list(&r->fingerprints, &r->fingerprint_count, file, "/fingerprints");
}

static model_dropout read_dropout(h5_file *file) {
    model_dropout d = {h5_read_count(file, "/layers", "samples"),
                       h5_read_number(file, "/layers", "dropout"),
                       h5_read_number(file, "/layers", "jitter"),
                       (uint32_t)h5_read_count(file, "/layers", "seed")};
    if (d.samples < 2 || d.samples > MOST_SAMPLES_OF_DROPOUT ||
        !(0 <= d.rate && d.rate <= MOST_DROPOUT) || !isfinite(d.jitter))
        h5_reject(file, "/layers: its dropout, jitter or samples are out of range");
    return d;
}

static dinn_status read_band(dinn_model *model, h5_file *file) {
    model_band *band = &model->band;
    KEEP(band->shape, calloc(1, sizeof *band->shape));
    TRY(network_file_read(band->shape, file, "/band"));
    TRY(model_take_band(model));
    for (size_t i = 0; i < BAND_PARTS; i++) {
        band_part part = band_part_of(model, i);
        h5_read_within(part.values, file, part.name, H5_VECTOR(part.count), (span){0, INFINITY});
    }
    if (h5_has(file, "/band/ladder"))
        h5_read(band->ladder, file, "/band/ladder", H5_MATRIX(LADDER_RATES, model->output.count),
                1);
    band->rate = h5_read_number(file, "/band", "rate");
    band->rows = h5_read_count(file, "/band", "rows");
    band->groups = h5_read_count(file, "/band", "groups");
    band->kind = name_index(band_kinds, COUNT_OF(band_kinds), h5_read_text(file, "/band", "kind"));
    if (band->kind == COUNT_OF(band_kinds) || band->shape->stem.count ||
        !(0 < band->rate && band->rate < 1) ||
        band->shape->output.count != 2 * model->output.count ||
        band->shape->input.count != model->input.count + model->output.count)
        h5_reject(file, "/band does not fit the model");
    return file->status;
}

static dinn_status read_model(dinn_model *model, h5_file *file) {
    TRY(h5_has(file, "/process") ? process_file_read(model, file)
                                 : network_file_read(model, file, ""));
    if (h5_has(file, "/input/lowest")) {
        TAKE(&model->memory, model->seen, model->input.count);
        h5_read((double *)model->seen, file, "/input/lowest", H5_VECTOR(model->input.count), 2);
        h5_read((double *)model->seen + 1, file, "/input/highest", H5_VECTOR(model->input.count),
                2);
    }
    if (model->layer_count && h5_has_attribute(file, "/layers", "dropout"))
        model->dropout = read_dropout(file);
    model->is_imported = model->layer_count && h5_has_attribute(file, "/layers", "radii");
    model->fits_ranges = h5_has_kind(file, "/output", "ranges");
    model->classifies = h5_has_kind(file, "/output", "classes");
    if (file->status == DINN_OK && model->classifies &&
        (!model_gives_logits(model) || h5_has(file, "/band")))
        h5_reject(file,
                  "a classifier has from 2 to %d outputs named COLUMN=LABEL, a linear last layer, "
                  "and no scaling after it",
                  MOST_CLASSES);
    if (model->stem.count && model->dropout.samples)
        h5_reject(file, "a dropout network has only dense layers");
    if (h5_has_attribute(file, "/output", "directions"))
        model->optimum = (model_optimum){h5_read_count(file, "/output", "directions"),
                                         h5_read_number(file, "/output", "lambda"),
                                         h5_read_number(file, "/output", "share"),
                                         h5_read_number(file, "/output", "contraction")};
    if (h5_has(file, "/band"))
        TRY(read_band(model, file));
    return read_record(&model->record, file);
}

dinn_status model_load(dinn_model **model, const char *path) {
    dinn_model *loaded;
    KEEP(loaded, calloc(1, sizeof *loaded));
    h5_file file = h5_open(path, &loaded->memory);
    file.status = read_model(loaded, &file);
    if (h5_close(&file) == DINN_OK)
        *model = loaded;
    else
        dinn_model_free(loaded);
    return file.status;
}
