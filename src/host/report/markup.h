// Users' text in HTML and SVG, where it stays text.
#ifndef DINN_REPORT_MARKUP_H
#define DINN_REPORT_MARKUP_H

#include <stdio.h>

#include "base/error.h"

// Escapes all of the result, so the format holds no markup.
PRINTF_LIKE(2) void put_text(FILE *to, const char *format, ...);
// The same inside an element. `tag` may have attributes.
PRINTF_LIKE(3) void put_element(FILE *to, const char *tag, const char *format, ...);
// The characters of UTF-8 text, and the bytes that its first so many take.
size_t text_characters(const char *text);
int text_bytes(const char *text, size_t characters);

#endif
