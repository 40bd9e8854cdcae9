#include "base/dates.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *const date_order_names[] = {"auto", "day-first", "month-first", nullptr};

// Three runs of up to four digits, with - / or . between them.
static bool read_fields(int values[3], int digits[3], const char *text) {
    for (int i = 0; i < 3; i++) {
        if (i > 0 && *text != '-' && *text != '/' && *text != '.')
            return false;
        text += i > 0;
        for (values[i] = digits[i] = 0; '0' <= *text && *text <= '9' && digits[i] < 4; digits[i]++)
            values[i] = 10 * values[i] + (*text++ - '0');
    }
    return *text == '\0' || *text == ' ' || *text == 'T';
}

// A table has many rows to a day, and timegm is slow.
static bool settle_day(date *result, int year, int month, int day) {
    static thread_local struct tm last;
    static thread_local long last_day;
    struct tm asked = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    if (day != last.tm_mday || asked.tm_mon != last.tm_mon || asked.tm_year != last.tm_year) {
        last = asked;
        last_day = (long)(timegm(&last) / 86400);
    }
    *result = (date){last_day, month};
    return day > 0 && last.tm_mon == asked.tm_mon &&
           last.tm_mday == day; // timegm carries what overflows
}

// With the month's English name, or as eight digits. %Y would also take a year of two digits.
static bool read_other_spelling(date *result, const char *text) {
    static const char *const formats[] = {"%d-%b-%Y",      "%d %b %Y", "%d/%b/%Y", "%d%b%Y",
                                          "%b %d, %Y",     "%b %d %Y", "%Y-%b-%d", "%a, %d %b %Y",
                                          "%a, %b %d, %Y", "%d-%b-%y", "%d %b %y", "%Y%m%d"};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        struct tm t = {0};
        const char *end = strptime(text, formats[i], &t);
        bool whole = end && (!*end || *end == ' ' || *end == 'T') &&
                     (strchr(formats[i], 'b') || end == text + 8);
        if (whole && t.tm_year >= 1000 - 1900)
            return settle_day(result, t.tm_year + 1900, t.tm_mon + 1, t.tm_mday);
    }
    return false;
}

bool date_read(date *result, const char *text, date_order order) {
    int values[3], digits[3];
    if (!read_fields(values, digits, text))
        return strpbrk(text, "0123456789") && read_other_spelling(result, text);
    int year = values[0], month = values[1], day = values[2];
    if (digits[0] != 4) {
        // 04-03-10 could as well have its year first.
        bool short_year = digits[2] == 2 && text[digits[0]] != '-';
        if (order == DATES_UNKNOWN || (digits[2] != 4 && !short_year))
            return false;
        year = digits[2] == 4 ? values[2] : values[2] + (values[2] < 69 ? 2000 : 1900);
        month = values[order == DATES_DAY_FIRST ? 1 : 0];
        day = values[order == DATES_DAY_FIRST ? 0 : 1];
    }
    return settle_day(result, year, month, day);
}

double date_seconds(const char *text) {
    static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M",
                                          "%H.%M.%S"};
    const char *start = strchr(text, ':') ? strchr(text, ':') : text + strlen(text);
    while (start > text && strchr("0123456789.", start[-1]))
        start--;
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        struct tm t = {0};
        const char *end = strptime(start, formats[i], &t);
        bool is_dotted = formats[i][2] == '.';
        if (end && !(is_dotted && *end))
            return 3600 * t.tm_hour + 60 * t.tm_min + t.tm_sec +
                   (*end == '.' ? strtod(end, nullptr) : 0);
    }
    return 0;
}

// 1 January 1970 was a Thursday. The large multiple of 7 keeps the dividend positive.
long date_week(date d) { return (d.day + 3 + 7000000) / 7; }

long date_monday(date d) { return 7 * date_week(d) - 3 - 7000000; }
