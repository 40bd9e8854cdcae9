// A table's dates. Whether day or month comes first is settled by all of its rows.
#ifndef DINN_DATA_DATE_COLUMN_H
#define DINN_DATA_DATE_COLUMN_H

#include "data/table.h"

// By date_order. Zeroed, it has seen no rows.
typedef struct {
    noted_cell misfit[DATES_MONTH_FIRST + 1]; // the first that cannot be read so
    date earliest[DATES_MONTH_FIRST + 1];     // month 0 while there is none
} date_evidence;

// Adds the page at hand.
void dates_add(date_evidence *e, const table *t, size_t column, const data_settings *settings);
// `order` comes in as the tie-break, and goes out as what fits.
dinn_status dates_settle(date_order *order, const date_evidence *e, const table *t);
// A missing date has month 0.
date dates_read(const table *t, size_t row, size_t column, date_order order,
                const data_settings *settings);

#endif
