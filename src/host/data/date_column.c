#include "data/date_column.h"

#include <string.h>

#include "data/cells.h"

// What needs no order reads the same in both.
void dates_add(date_evidence *e, const table *t, size_t column, const data_settings *settings) {
    for (size_t row = 0; row < t->rows; row++) {
        const char *text = table_cell(t, row, column);
        if ((row > 0 && strcmp(text, table_cell(t, row - 1, column)) == 0) ||
            cells_is_missing_word(settings, text))
            continue;
        date when;
        bool plain = date_read(&when, text, DATES_UNKNOWN);
        for (date_order order = DATES_UNKNOWN; order <= DATES_MONTH_FIRST; order++) {
            if (e->misfit[order].line)
                continue;
            if (!plain && !date_read(&when, text, order))
                e->misfit[order] = table_note(t, row, column);
            else if (e->earliest[order].month == 0 || when.day < e->earliest[order].day)
                e->earliest[order] = when;
        }
    }
}

dinn_status dates_settle(date_order *order, const date_evidence *e, const table *t) {
    noted_cell doubtful = e->misfit[DATES_UNKNOWN], day_first = e->misfit[DATES_DAY_FIRST],
               month_first = e->misfit[DATES_MONTH_FIRST];
    noted_cell furthest = day_first.line > month_first.line ? day_first : month_first;
    if (day_first.line && month_first.line)
        return BAD_NOTED_CELL(
            t, furthest,
            "'%s' is not a date such as 2004-03-31, or 31/03/2004 in the order of "
            "the rows above",
            furthest.text);
    if (furthest.line)
        *order = day_first.line ? DATES_MONTH_FIRST : DATES_DAY_FIRST;
    if (doubtful.line && *order == DATES_UNKNOWN)
        return BAD_NOTED_CELL(t, doubtful,
                              "'%s' could have the day or the month first; set data.date_order to "
                              "day-first or month-first",
                              doubtful.text);
    return DINN_OK;
}

date dates_read(const table *t, size_t row, size_t column, date_order order,
                const data_settings *settings) {
    const char *text = table_cell(t, row, column);
    date when;
    return !cells_is_missing_word(settings, text) && date_read(&when, text, order) ? when
                                                                                   : (date){0};
}
