// Deciding a property of a network.
#ifndef DINN_VERIFY_VERIFY_H
#define DINN_VERIFY_VERIFY_H

#include "bounds/methods.h"

dinn_status verify(dinn_verification **result, const predictor *p, const char *path,
                   double seconds);

#endif
