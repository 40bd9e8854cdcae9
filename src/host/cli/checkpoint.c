// Where and when a run is saved, and the signals that stop it.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/cli.h"

enum { DEFAULT_SECONDS = 300 };

static const int stopping_signals[] = {SIGTERM, SIGUSR1};

static bool has_been_signalled(void *context) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, stopping_signals[0]) || sigismember(&pending, stopping_signals[1]);
}

// They are blocked, not handled, because an OpenCL driver's compiler installs handlers of its own.
void hold_signals(dinn_train_options *options) {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, stopping_signals[0]);
    sigaddset(&held, stopping_signals[1]);
    sigprocmask(SIG_BLOCK, &held, nullptr);
    options->should_stop = has_been_signalled;
}

static bool is_special(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && !S_ISREG(about.st_mode);
}

// A model that goes to a pipe or a device has no place beside it.
dinn_status checkpoint_options(dinn_train_options *options, invocation *call) {
    const char *out = call->options[OPTION_OUT], *named = call->options[OPTION_CHECKPOINT];
    size_t seconds = DEFAULT_SECONDS;
    TRY(whole_option(&seconds, call, OPTION_CHECKPOINT_SECONDS, 0, INT32_MAX));
    TRY(whole_option(&options->checkpoint_steps, call, OPTION_CHECKPOINT_STEPS, 0, INT32_MAX));
    options->checkpoint_seconds = (double)seconds;
    options->resume = call->options[OPTION_RESUME] != nullptr;
    if (!out) // a dry run
        out = "model.h5";
    snprintf(call->checkpoint, sizeof call->checkpoint, "%s.checkpoint", out);
    options->checkpoint = named ? named : is_special(out) ? nullptr : call->checkpoint;
    if (options->resume && !options->checkpoint)
        return misuse(call, "name the file to resume from with --checkpoint");
    if (named && (is_special(named) || is_same_place(named, out)))
        return misuse(call, "--checkpoint %s must be a plain file, and not that of --out", named);
    return named ? dinn_file_check_writable(named) : DINN_OK;
}
