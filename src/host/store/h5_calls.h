// What the files behind h5.h share.
#ifndef DINN_STORE_H5_CALLS_H
#define DINN_STORE_H5_CALLS_H

#include "base/files.h"
#include "store/h5.h"

// Releases a handle of any kind when it goes out of scope.
void h5_release(const hid_t *id);
#define HANDLE [[gnu::cleanup(h5_release)]] hid_t

// Until the end of the scope, no other thread of ours is in HDF5, which may not be built for
// threads, and its own error printer is off.
typedef struct {
    H5E_auto2_t printer;
    void *printer_data;
} h5_turn;

h5_turn h5_begin_turn(void);
void h5_end_turn(const h5_turn *turn);
#define TAKE_TURN [[gnu::cleanup(h5_end_turn), maybe_unused]] h5_turn turn = h5_begin_turn()

typedef struct h5_output {
    output out;
    int error; // errno of the first read or write that failed
    hid_t driver;
    uint64_t heap_end; // past the last heap of texts
} h5_output;

// h5_driver.c: makes the access list write to `to`, and sets its driver, which the caller
// unregisters.
void h5_write_through(hid_t access_list, h5_output *to);

// h5_seal.c: the first follows the closing of the file. A file with no seal has none to break.
void h5_seal(h5_output *to);
bool h5_seal_is_broken(const char *path);

// Records that a write has failed, if one has.
void h5_check_written(h5_file *file, bool written);

static inline hid_t h5_space(h5_shape shape) {
    return H5Screate_simple(shape.rank, (hsize_t[]){shape.rows, shape.columns}, nullptr);
}

#endif
