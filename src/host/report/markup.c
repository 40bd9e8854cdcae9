#include "report/markup.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

// XML has no way to write most control characters.
static void put_escaped(FILE *to, const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return;
    for (const char *c = text; *c; c++) {
        if (strchr("&<>\"'", *c))
            fprintf(to, "&#%d;", *c);
        else
            fputc((unsigned char)*c < ' ' && *c != '\n' ? ' ' : *c, to);
    }
    free(text);
}

void put_text(FILE *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_escaped(to, format, arguments);
    va_end(arguments);
}

void put_element(FILE *to, const char *tag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(to, "<%s>", tag);
    put_escaped(to, format, arguments);
    fprintf(to, "</%.*s>\n", (int)strcspn(tag, " "), tag);
    va_end(arguments);
}

static bool begins_character(char byte) { return ((unsigned char)byte & 0xc0) != 0x80; }

size_t text_characters(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += begins_character(*text);
    return count;
}

int text_bytes(const char *text, size_t characters) {
    int bytes = 0;
    while (text[bytes] && (!begins_character(text[bytes]) || characters-- > 0))
        bytes++;
    return bytes;
}
