#include "data/text_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/util.h"

enum { HEAD_BYTES = 16 << 10, PAGE_BYTES = 512 << 10, HELD_TEXT = 16 << 20 };

size_t line_length(const char *text) {
    size_t length = strcspn(text, "\r\n");
    length += text[length] == '\r';
    return length + (text[length] == '\n');
}

const char *line_start(const char *text, size_t line) {
    for (; line > 1 && *text; line--)
        text += line_length(text);
    return text;
}

static dinn_status keep_stream(text_file *file, FILE *stream) {
    char block[1 << 16];
    for (size_t count; (count = fread(block, 1, sizeof block, stream));) {
        TRY(file_check_text(file->path, block, count));
        TRY(spool_add(&file->bytes, block, count));
    }
    return ferror(stream) ? BAD_INPUT("%s: %s", file->path, strerror(errno)) : DINN_OK;
}

dinn_status text_file_open(text_file **file, arena *memory, const char *path) {
    TAKE(memory, *file, 1);
    text_file *f = *file;
    *f = (text_file){path, {HELD_TEXT}};
    TRY(arena_defer(memory, spool_clear, &f->bytes));
    struct stat about;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return BAD_INPUT("%s: %s", path, strerror(errno));
    if (fstat(fileno(stream), &about) == 0 && S_ISREG(about.st_mode)) {
        f->bytes = (spool){.size = (size_t)about.st_size, .file = stream, .path = path};
    } else {
        dinn_status status = keep_stream(f, stream);
        fclose(stream);
        TRY(status);
    }
    char first[3];
    size_t count = size_min(f->bytes.size, sizeof first);
    TRY(spool_read(first, &f->bytes, 0, count));
    f->start = file_mark_length(first, count);
    return DINN_OK;
}

// `whole` tells whether it reaches the file's end.
static dinn_status read_text(char **text, bool *whole, arena *memory, const text_file *file,
                             size_t offset, size_t size) {
    *whole = size >= file->bytes.size - offset;
    size = size_min(size, file->bytes.size - offset);
    RESERVE(memory, *text, size + 1);
    (*text)[size] = '\0';
    TRY(spool_read(*text, &file->bytes, offset, size));
    return file_check_text(file->path, *text, size);
}

static bool ends_a_line(char c) { return c == '\n' || c == '\r'; }

// The length of the text's whole lines. Its last byte is left, as it could be half of an ending.
static size_t whole_lines(const char *text, size_t size) {
    for (size--; size > 0 && !ends_a_line(text[size - 1]);)
        size--;
    return size + (size > 0 && text[size - 1] == '\r' && text[size] == '\n');
}

static dinn_status cut_anywhere(size_t *length, const text_file *file, const char *text,
                                size_t size) {
    if ((*length = whole_lines(text, size)))
        return DINN_OK;
    return BAD_INPUT("%s: a line is longer than %d MiB, so this is no table", file->path,
                     LONGEST_ROW >> 20);
}

dinn_status text_file_head(char **text, arena *memory, const text_file *file, size_t lines) {
    for (size_t size = HEAD_BYTES;; size *= 4) {
        bool whole;
        TRY(read_text(text, &whole, memory, file, file->start, size));
        if (whole)
            return DINN_OK;
        if (size >= LONGEST_ROW || *line_start(*text, lines + 1)) {
            TRY(cut_anywhere(&size, file, *text, size));
            (*text)[size] = '\0';
            return DINN_OK;
        }
    }
}

static size_t count_quotes(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = memchr(text, '"', size) ? 0 : size; i < size; i++)
        count += text[i] == '"';
    return count;
}

// The length up to the last line that is not blank and ends outside quotation marks, or 0.
static size_t whole_rows(const char *text, size_t size) {
    size_t end = whole_lines(text, size), quotes = count_quotes(text, end);
    while (end > 0) {
        while (end > 0 && strchr(" \t\r\n", text[end - 1]))
            end--;
        if (end > 0 && quotes % 2 == 0)
            return end + line_length(text + end);
        for (; end > 0 && !ends_a_line(text[end - 1]); end--)
            quotes -= text[end - 1] == '"';
    }
    return 0;
}

// A quotation mark that is never closed is left for the parser to report.
dinn_status text_file_rows(char **text, size_t *offset, arena *memory, const text_file *file) {
    size_t length = 0;
    for (size_t size = PAGE_BYTES; !length; size *= 2) {
        bool whole;
        TRY(read_text(text, &whole, memory, file, *offset, size));
        if (whole) {
            *offset = file->bytes.size;
            return DINN_OK;
        }
        length = whole_rows(*text, size);
        if (!length && size >= LONGEST_ROW)
            TRY(cut_anywhere(&length, file, *text, size));
    }
    (*text)[length] = '\0';
    *offset += length;
    return DINN_OK;
}
