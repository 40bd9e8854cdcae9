// The order in which an epoch meets its rows, and the reading of those that the device does not
// hold.
//
// An epoch is a series of windows, each of whole batches and shuffled by itself. A window's rows
// are short runs from random places. The order depends on the sizes alone, and not on where the
// rows are kept.
#ifndef DINN_TRAIN_FEED_H
#define DINN_TRAIN_FEED_H

#include "data/row_set.h"

typedef struct {
    row_set rows;
    uint64_t stream;
    size_t window_rows; // the last window takes the rows that are left
    bool streams;       // whether the device holds a window's rows, and not all
    struct feed_reader *reader;
} feed;

typedef struct {
    size_t epoch, index;
} window_id;

dinn_status feed_open(feed *f, arena *memory, row_set rows, size_t batch, uint64_t stream);
size_t feed_window_rows(const feed *f, window_id w);
// The places on the device of the window's rows, in the order that steps take them. It lasts until
// the next call.
const size_t *feed_order(const feed *f, window_id w);

// If it streams: the window's rows, which last until feed_read_after.
dinn_status feed_fetch(examples *rows, const feed *f, window_id w);
// Begins to read the next window, while the caller goes on.
void feed_read_after(const feed *f, window_id w);

#endif
