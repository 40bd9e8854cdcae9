#ifndef DINN_TRAIN_SUMMARY_H
#define DINN_TRAIN_SUMMARY_H

#include "train/stage.h"

// It measures up to this many rows.
enum { SUMMARY_ROWS = 4096 };

// Puts the trained model's accuracy, width, coverage and guarantees into plain words, in its
// record. With `judges_width`, bounds that are useless give DINN_BLEW_UP.
dinn_status summarise(const training_run *run, bool judges_width);

#endif
