#include "data/survey.h"

#include <string.h>

#include "base/random.h"

static bool needs_dates(const data_request *request) {
    const data_settings *settings = request->settings;
    bool needed = request->with_targets || settings->window.length;
    for (size_t r = 0; r < settings->rule_count; r++)
        needed = needed || settings->rules[r].dated || settings->rules[r].drifts;
    return needed && settings->date.text;
}

dinn_status survey_open(survey *s, arena *memory, const table *t, const data_request *request,
                        name_list wanted) {
    const data_settings *settings = request->settings;
    *s = (survey){t, request, memory, .date = NO_COLUMN};
    TRY(headings_read(&s->headings, memory, t, settings, wanted));
    TAKE(memory, s->columns, t->columns);
    for (size_t c = 0; c < t->columns; c++) {
        heading h = s->headings[c];
        bool labels = name_list_has(settings->categorical, h.name);
        bool unknown = request->features.count == 0 && !name_list_has(settings->ignore, h.quantity);
        if (needs_dates(request) && strcmp(h.name, settings->date.text) == 0)
            s->date = c;
        bool target = name_list_has(request->targets, h.name);
        if (request->for_training && (labels || target || !*h.name || (unknown && c != s->date)))
            s->columns[c] = (kind_evidence){h.name, labels, target};
    }
    return survey_add(s);
}

dinn_status survey_add(survey *s) {
    if (s->is_complete)
        return DINN_OK;
    for (size_t c = 0; c < s->t->columns; c++) {
        if (s->columns[c].name)
            TRY(kind_add(&s->columns[c], s->memory, s->t, c, s->request->settings));
    }
    if (s->date != NO_COLUMN)
        dates_add(&s->dates, s->t, s->date, s->request->settings);
    s->is_complete = s->t->is_last;
    return DINN_OK;
}

static bool gives_categories(const kind_evidence *e) {
    return e->is_categorical || holds_classes(e) || kind_of(e) == HOLDS_LABELS;
}

uint64_t survey_conclusions(const survey *s) {
    uint64_t hash = 0;
    for (const kind_evidence *e = s->columns; e < s->columns + s->t->columns; e++) {
        if (e->name && *e->name)
            hash = random_bits(random_bits(hash, kind_of(e)),
                               gives_categories(e) ? e->labels.count : 0);
    }
    for (date_order order = DATES_UNKNOWN; order <= DATES_MONTH_FIRST; order++) {
        date earliest = s->dates.earliest[order];
        hash = random_bits(hash, s->dates.misfit[order].line ? 1
                                 : earliest.month            ? (uint64_t)date_week(earliest)
                                                             : 0);
    }
    return hash;
}

bool survey_is_doubtful(const survey *s) {
    const noted_cell *misfit = s->dates.misfit;
    bool doubtful = misfit[DATES_UNKNOWN].line && !misfit[DATES_DAY_FIRST].line &&
                    !misfit[DATES_MONTH_FIRST].line;
    for (const kind_evidence *e = s->columns; e < s->columns + s->t->columns; e++)
        doubtful =
            doubtful || (e->name && *e->name &&
                         (e->is_categorical || !e->miscounts || (!e->has_number && !e->times)));
    return doubtful && !s->is_complete;
}
