#include "store/images.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "store/h5.h"

enum { IDX_BYTES = 8, MOST_COLOURS = 4 };

static void close_gzip(void *file) { gzclose(file); }

// zlib also reads a file that is not compressed. With a rank of 0, it is no IDX file.
static dinn_status read_idx(h5_block *block, arena *memory, const char *path) {
    SCRATCH(scratch);
    unsigned char bytes[BUFSIZ];
    gzFile file = gzopen(path, "rbe");
    *block = (h5_block){.bytes = 1, .whole = true};
    if (!file)
        return BAD_INPUT("%s: %s", path, strerror(errno));
    TRY(arena_defer(&scratch, close_gzip, file));
    if (gzread(file, bytes, 4) != 4 || bytes[0] || bytes[1] || bytes[2] < IDX_BYTES ||
        bytes[2] > 14 || !bytes[3] || bytes[3] > COUNT_OF(block->sizes))
        return DINN_OK;
    if (bytes[2] != IDX_BYTES)
        return BAD_INPUT("%s: dinn reads IDX files of unsigned bytes only", path);
    double count = 1;
    for (int rank = bytes[3]; block->rank < rank && gzread(file, bytes, 4) == 4; block->rank++) {
        block->sizes[block->rank] =
            (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
        count *= (double)block->sizes[block->rank];
    }
    if (block->rank == 0 || count < 1 || count > 1e10)
        return BAD_INPUT("%s: this IDX file is empty or damaged", path);
    RESERVE(memory, block->values, (size_t)count);
    size_t done = 0;
    for (int got; (got = gzread(file, bytes, sizeof bytes)) > 0; done += (size_t)got) {
        for (size_t i = 0; i < (size_t)got && done + i < (size_t)count; i++)
            block->values[done + i] = bytes[i];
    }
    int fault;
    gzerror(file, &fault);
    return done == (size_t)count && fault == Z_OK
               ? DINN_OK
               : BAD_INPUT("%s: this IDX file is damaged or cut short", path);
}

// As MNIST names them: t10k-images-idx3-ubyte has t10k-labels-idx1-ubyte.
static dinn_status read_idx_labels(h5_block *labels, arena *memory, const char *path) {
    char *other;
    KEEP(other, arena_print(memory, "%s", path));
    char *name = strrchr(other, '/') ? strrchr(other, '/') : other, *word = strstr(name, "images"),
         *rank = strstr(name, "idx");
    if (!word)
        return BAD_INPUT("%s: the file of its labels has `labels` for `images` in its name, and "
                         "this has no such word",
                         path);
    memcpy(word, "labels", strlen("labels")); // NOLINT(bugprone-not-null-terminated-result)
    if (rank && (rank[3] == '3' || rank[3] == '4'))
        rank[3] = '1';
    return read_idx(labels, memory, other);
}

static dinn_status read_blocks(h5_block blocks[2], arena *memory, const char *path,
                               bool with_labels) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return DINN_OK;
    if (!h5_is_hdf5(path)) {
        TRY(read_idx(&blocks[0], memory, path));
        return blocks[0].rank > 1 && with_labels ? read_idx_labels(&blocks[1], memory, path)
                                                 : DINN_OK;
    }
    h5_file file = h5_open_foreign(path, memory);
    for (size_t i = 0; i <= with_labels && h5_has(&file, "/images"); i++)
        blocks[i] = h5_read_block(&file, i ? "/labels" : "/images");
    return h5_close(&file);
}

// A last axis of a few, after a first of more, holds the colours.
dinn_status images_read(image_set *images, arena *memory, const char *path, bool with_labels) {
    h5_block blocks[2] = {0}, *pixels = blocks, *labels = blocks + 1;
    *images = (image_set){0};
    TRY(read_blocks(blocks, memory, path, with_labels));
    if (pixels->rank == 0)
        return DINN_OK;
    if (pixels->rank < 3)
        return BAD_INPUT("%s: expected images x height x width, with or without channels; a file "
                         "of labels is found by itself",
                         path);
    const size_t *sizes = pixels->sizes;
    bool interleaved = pixels->rank == 4 && sizes[3] <= MOST_COLOURS && sizes[1] > MOST_COLOURS;
    images->shape = pixels->rank == 3 ? (grid){1, sizes[1], sizes[2]}
                    : interleaved     ? (grid){sizes[3], sizes[1], sizes[2]}
                                      : (grid){sizes[1], sizes[2], sizes[3]};
    size_t count = grid_size(images->shape), area = count / images->shape.channels;
    if (count >= MOST_COLUMNS)
        return BAD_INPUT("%s: an image has %zu numbers, and the most is %d", path, count,
                         MOST_COLUMNS - 1);
    if (with_labels && (labels->rank != 1 || labels->sizes[0] != sizes[0]))
        return BAD_INPUT("%s: its %zu images need a vector of as many labels", path, sizes[0]);
    for (size_t i = 0; pixels->whole && pixels->bytes == 1 && i < sizes[0] * count; i++)
        pixels->values[i] /= 255;
    dinn_column *columns;
    TAKE(memory, columns, count + 1);
    for (size_t i = 0; i < count; i++) {
        columns[i] = (dinn_column){
            .numbers =
                pixels->values + (interleaved ? i % area * images->shape.channels + i / area : i),
            .stride = count};
        KEEP(columns[i].name, arena_print(memory, "x%zu", i));
    }
    columns[count] = (dinn_column){"label", labels->values};
    images->table = (dinn_table){sizes[0], count + with_labels, columns};
    images->has_classes = labels->whole;
    images->interleaved = interleaved && images->shape.channels > 1;
    return DINN_OK;
}

dinn_status images_request(data_request *request, arena *memory, const image_set *images) {
    static recipe_name label = {"label", "the images"};
    data_settings *settings;
    TAKE(memory, settings, 1);
    *settings = *request->settings;
    request->settings = settings;
    request->arrays = &images->table;
    if (request->targets.count == 0)
        request->targets = (name_list){1, &label};
    if (images->has_classes)
        settings->categorical = (name_list){1, &label};
    if (request->features.count)
        return request->features.count == grid_size(images->shape)
                   ? DINN_OK
                   : BAD_INPUT("%s takes %zu features, and an image has %zu numbers",
                               request->features.items->place, request->features.count,
                               grid_size(images->shape));
    request->features.count = grid_size(images->shape);
    TAKE(memory, request->features.items, request->features.count);
    for (size_t i = 0; i < request->features.count; i++)
        request->features.items[i] = (recipe_name){images->table.columns[i].name, label.place};
    return DINN_OK;
}
