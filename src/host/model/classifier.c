// What makes a model a classifier.
#include <string.h>

#include "model/model.h"

const char *class_label(const char *const *names, size_t count, size_t index) {
    size_t start = 0;
    for (size_t at = 0;; at++) {
        for (size_t i = 0; i < count; i++) {
            if (!names[i][at] || names[i][at] != names[0][at])
                return names[index] + start;
        }
        start = names[0][at] == '=' && start == 0 ? at + 1 : start;
    }
}

bool model_gives_logits(const dinn_model *model) {
    const scaling *s = &model->output;
    bool fits = kind_of_model(model) == MODEL_NETWORK && s->count >= 2 &&
                s->count <= MOST_CLASSES &&
                model->layers[model->layer_count - 1].activation == ACTIVATION_IDENTITY;
    for (size_t i = 0; i < s->count; i++)
        fits = fits && s->shift[i] == 0 && s->scale[i] == 1 && strchr(s->names[i], '=');
    return fits;
}
