// A table's rows as windows over it, which are put together as they are read.
#ifndef DINN_DATA_WINDOWS_H
#define DINN_DATA_WINDOWS_H

#include "data/intake.h"

// Hands over a window for each of the series' rows. The series must outlive the data.
dinn_status data_from_series(intake *in, const dinn_data *series);
// The columns of the series that windows with these features were cut from.
dinn_status window_channels(name_list *channels, arena *memory, name_list features, size_t length);

#endif
