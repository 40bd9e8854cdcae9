// Calendar dates, as tables and recipes spell them.
#ifndef DINN_BASE_DATES_H
#define DINN_BASE_DATES_H

typedef enum { DATES_UNKNOWN, DATES_DAY_FIRST, DATES_MONTH_FIRST } date_order;

extern const char *const date_order_names[]; // ends in NULL

typedef struct {
    long day; // since 1 January 1970
    int month;
} date;

// Reads 2004-03-10 in any order, and 10/03/2004 or 10.3.04 in the order given. A time may follow.
bool date_read(date *result, const char *text, date_order order);

enum { SECONDS_IN_A_DAY = 86400 };
// Since midnight, of a time such as 18:30, 6:30:15 PM or 18.30.00 that is the text or follows its
// date; else 0.
double date_seconds(const char *text);
// Weeks begin on Mondays.
long date_week(date d);
long date_monday(date d);

#endif
