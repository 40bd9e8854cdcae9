// Keeping one file from taking the place of another.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// The folder's real path and the name in it.
static void find_place(char place[2 * PATH_MAX], const char *path) {
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX], real[PATH_MAX] = "";
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    snprintf(place, 2 * (size_t)PATH_MAX, "%s/%s", realpath(folder, real) ? real : folder,
             slash ? slash + 1 : path);
}

bool is_same_place(const char *a, const char *b) {
    char first[2 * PATH_MAX], second[2 * PATH_MAX];
    find_place(first, a);
    find_place(second, b);
    return is_same_file(a, b) || strcmp(first, second) == 0;
}

dinn_status check_output(invocation *call, const char *input, const char *other_input) {
    const char *out = call->options[OPTION_OUT];
    if (is_same_file(out, input) || is_same_file(out, other_input))
        return misuse(call, "--out %s is also an input, and would be lost", out);
    return dinn_file_check_writable(out);
}
