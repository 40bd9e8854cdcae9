#include "train/watch.h"

#include <string.h>

#include "base/util.h"
#include "bounds/classes.h"

dinn_status watch_open(watch *w, tensor_pool *pool, const network *net, row_set rows, size_t count,
                       const dinn_team *team) {
    *w = (watch){.team = team, .rows = rows, .count = count, .own = team_own_part(team, count)};
    size_t most = size_min(w->own.count, row_set_page_rows(rows, WITH_VALUES));
    TAKE(&pool->host, w->predictions, most * net->model->output.count);
    TAKE(&pool->host, w->sums, net->model->output.count);
    if (most == w->own.count) {
        TRY(examples_take(&w->kept, &pool->host, rows.store, WITH_VALUES, most));
        TRY(row_set_read(w->kept, rows, w->own.first));
    }
    return inference_open(&w->pass, pool, net, size_max(most, 1), false);
}

static dinn_status score_page(void *context, examples page, size_t first) {
    const watch *w = context;
    size_t targets = w->pass.net->model->output.count;
    TRY(inference_run(w->predictions, &w->pass, page.features, page.rows));
    if (w->pass.net->model->classifies)
        TRY(softmax_bounds(w->predictions, w->pass.net->backend, page.rows, targets));
    for (size_t at = 0; at < page.rows * targets; at++)
        score_add(&w->sums[at % targets],
                  (scored){span_middle(w->predictions[at]), w->predictions[at]}, page.targets[at]);
    return DINN_OK;
}

dinn_status watch_read(reading *r, watch *w) {
    const scaling *output = &w->pass.net->model->output;
    size_t rows = w->count;
    memset(w->sums, 0, output->count * sizeof *w->sums);
    TRY(w->kept.features ? score_page(w, w->kept, 0)
                         : row_set_visit_range(w->rows, w->own, WITH_VALUES, score_page, w));
    TRY(team_add_scores(w->team, w->sums, output->count));
    score_sums all = {0};
    *r = (reading){0};
    for (size_t t = 0; t < output->count; t++) {
        score_sums sums = w->sums[t];
        double scale = fabs(output->scale[t]);
        double errors = w->pass.net->parameters.form == FORM_REAL ? sums.midpoint_squares
                                                                  : sums.endpoint_squares;
        score_merge(&all, &sums);
        r->relative_error += errors / scale / scale / (double)(rows * output->count);
        r->relative_loss += sums.squares.upper / scale / scale / (double)(rows * output->count);
        r->relative_width =
            fmax(r->relative_width, (sums.widths - sums.target_widths) / (double)rows / scale);
    }
    r->score = score_means(&all, rows);
    return DINN_OK;
}
