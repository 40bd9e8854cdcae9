// Looking up a list of functions in a library. It stays loaded until the process ends.
#ifndef DINN_BASE_LIBRARY_H
#define DINN_BASE_LIBRARY_H

#include <dlfcn.h>

#include "base/error.h"

#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)

#define POINTER_TO(function) typeof(function) *function;
#define LOOK_UP(function) &&(to->function = dlsym(library, EXPANDED(function)))

// Fills `to` from `library`, if it is `loaded`. A failure's message is the dynamic loader's.
#define LOOK_UP_ALL(loaded, FUNCTIONS)                                                             \
    (loaded FUNCTIONS(LOOK_UP) ? DINN_OK : FAIL(DINN_FAILED, "%s", dlerror()))

#endif
