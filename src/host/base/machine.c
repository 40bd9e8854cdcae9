#include "base/machine.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/util.h"

// Where there is no limit, the file is missing or says "max".
static size_t limit_of_group(const char *group) {
    char path[PATH_MAX + 32], text[32] = "";
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
    FILE *file = fopen(path, "re");
    size_t bytes = file && fgets(text, sizeof text, file) ? strtoull(text, nullptr, 10) : 0;
    if (file)
        fclose(file);
    return bytes ? bytes : SIZE_MAX;
}

// A batch system or a container sets it on one of the groups above the process.
static size_t control_group_limit(void) {
    char line[PATH_MAX], *end;
    size_t least = SIZE_MAX;
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file)) {
        for (end = strncmp(line, "0::", 3) == 0 ? strchr(line, '\n') : nullptr; end;
             end = strrchr(line, '/')) {
            *end = '\0';
            least = size_min(least, limit_of_group(line + 3));
        }
    }
    if (file)
        fclose(file);
    return least;
}

size_t machine_memory(void) {
    struct rlimit space = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    size_t fitted = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return size_min(size_min(fitted, space.rlim_cur), control_group_limit());
}

// getrusage would also count the program that started this one.
size_t machine_memory_used(void) {
    static const char key[] = "VmHWM:";
    char line[256];
    size_t kibibytes = 0;
    FILE *file = fopen("/proc/self/status", "re");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtoull(line + strlen(key), nullptr, 10);
    }
    if (file)
        fclose(file);
    return 1024 * kibibytes;
}
