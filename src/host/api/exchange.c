// The public functions for other programs' networks and properties.
#include "exchange/exchange.h"

#include <jansson.h>

#include "base/files.h"
#include "base/spelling.h"
#include "base/util.h"
#include "interval/scope.h"
#include "store/h5.h"
#include "verify/verify.h"

dinn_status dinn_model_import(dinn_model **model, const char *path) {
    LIBRARY_SCOPE;
    return h5_is_hdf5(path)
               ? BAD_INPUT("%s: this is HDF5, and not ONNX; export a Keras model to ONNX first",
                           path)
               : onnx_read(model, path);
}

dinn_status dinn_model_rename(dinn_model *model, bool targets, const char *const *names,
                              size_t count) {
    LIBRARY_SCOPE;
    scaling *columns = targets ? &model->output : &model->input;
    json_auto_t *seen = json_object();
    const char **kept;
    if (targets && model->classifies)
        return BAD_INPUT("a classifier's targets are its classes");
    if (count != columns->count)
        return BAD_INPUT("the network has %zu %s, and %zu names were given", columns->count,
                         targets ? "outputs" : "inputs", count);
    TAKE(&model->memory, kept, count);
    for (size_t i = 0; i < count; i++) {
        KEEP(kept[i], tidied(&model->memory, names[i]));
        if (!*kept[i] || json_object_get(seen, kept[i]) ||
            json_object_set_new(seen, kept[i], json_null()) != 0)
            return BAD_INPUT("the name '%s' is empty, given twice or not UTF-8", names[i]);
    }
    columns->names = kept;
    return DINN_OK;
}

dinn_status dinn_model_export(const dinn_model *model, const char *path, dinn_format format,
                              const char *name) {
    LIBRARY_SCOPE;
    static const char letters[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    output o;
    name = name ? name : "model";
    if (model->process)
        return BAD_INPUT("only a network can be exported, and this is a Gaussian process");
    if (model->stem.count)
        return BAD_INPUT("only dense networks can be exported, and this has a %s layer",
                         stem_kind_names[model->stem.layers->kind]);
    if (name[strspn(name, letters)] || !strchr(letters + 11, *name) || !*name)
        return BAD_INPUT("'%s' cannot begin the name of a C function", name);
    TRY(output_open(&o, path, false));
    return output_close(&o, format == DINN_FORMAT_C ? c_source_write(o.file, model, name)
                                                    : onnx_write(o.file, model));
}

dinn_status dinn_verify(dinn_verification **result, dinn_backend *backend, const dinn_model *model,
                        const char *path, double seconds, bool real_arithmetic) {
    LIBRARY_SCOPE;
    return verify(result,
                  &(predictor){backend, model, {DINN_FLOAT64, .real_arithmetic = real_arithmetic}},
                  path, seconds);
}
