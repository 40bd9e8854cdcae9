// What must be known of all of a table's rows before its first can be converted: the kinds of its
// columns, their labels, and its dates.
#ifndef DINN_DATA_SURVEY_H
#define DINN_DATA_SURVEY_H

#include "data/date_column.h"
#include "data/headings.h"
#include "data/kinds.h"

#define NO_COLUMN ((size_t)-1)

typedef struct {
    const table *t;
    const data_request *request;
    arena *memory;
    heading *headings;
    kind_evidence *columns; // those that are not surveyed have no name
    size_t date;            // or NO_COLUMN, also if dates are not needed
    date_evidence dates;
    bool is_complete;
} survey;

// Includes the first page.
dinn_status survey_open(survey *s, arena *memory, const table *t, const data_request *request,
                        name_list wanted);
// Includes the page at hand, unless the survey is complete.
dinn_status survey_add(survey *s);
// A hash of its conclusions so far.
uint64_t survey_conclusions(const survey *s);
// Whether rows to come could mend a failure that follows from those.
bool survey_is_doubtful(const survey *s);

#endif
