// Training progress on standard error: a bar on a terminal, and plain lines anywhere else.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/cli.h"

enum { BAR_CELLS = 16, LINES_PER_STAGE = 10, LINE_SIZE = 256 };
constexpr double REDRAW_SECONDS = 0.1;
constexpr double LONGEST_SILENCE = 30.0;

static void describe_fit(char text[LINE_SIZE], const dinn_progress *p) {
    const char *rows = p->held_out ? "held-out" : "training";
    if (isnan(p->mean_width))
        snprintf(text, LINE_SIZE, "%s MSE %.4g", rows, p->mse.upper);
    else
        snprintf(text, LINE_SIZE, "%s MSE [%.4g, %.4g], mean width %.4g", rows, p->mse.lower,
                 p->mse.upper, p->mean_width);
}

static void draw_bar(const dinn_progress *p, const char *fit) {
    double done = p->steps ? (double)p->step / (double)p->steps : 0;
    char bar[BAR_CELLS + 1] = "", left[32] = "-:--", line[2 * LINE_SIZE];
    memset(bar, '.', BAR_CELLS);
    memset(bar, '#', (size_t)(done * BAR_CELLS));
    if (p->step > p->earlier_steps) {
        long seconds = lround(p->seconds * (double)(p->steps - p->step) /
                              (double)(p->step - p->earlier_steps));
        snprintf(left, sizeof left, "%ld:%02ld", seconds / 60, seconds % 60);
    }
    snprintf(line, sizeof line, "%s [%s] %zu/%zu, %s left, %s", p->kind, bar, p->epoch, p->epochs,
             left, fit);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : 79, line);
}

static void print_line(const dinn_progress *p, const char *fit) {
    fprintf(stderr, "%s (%s) epoch %zu/%zu: %s", p->kind, p->optimizer, p->epoch, p->epochs, fit);
    if (p->epoch > 0)
        fprintf(stderr, ", %.3g ms/step", p->step_milliseconds);
    fputc('\n', stderr);
}

void show_progress(const dinn_progress *p, void *context) {
    progress_display *display = context;
    write_metrics(display->call, p);
    if (display->call->options[OPTION_QUIET])
        return;
    bool terminal = isatty(STDERR_FILENO);
    double silence = p->seconds - display->shown_seconds;
    size_t every = (p->epochs + LINES_PER_STAGE - 1) / LINES_PER_STAGE;
    char fit[LINE_SIZE];
    describe_fit(fit, p);
    say_backend_note(display->call);
    if (p->remark) {
        fprintf(stderr, "%s\n", p->remark);
    } else if (p->ending) {
        fputs(terminal ? "\r\033[K" : "", stderr);
        print_line(p, fit);
        fprintf(stderr, "%s (%.1f s)\n", p->ending, p->seconds);
        if (p->validated_steps)
            fprintf(stderr,
                    "validated %zu of its steps against the reference: %zu cases, no failure\n",
                    p->validated_steps, p->validated_cases);
        display->shown_seconds = 0;
    } else if (terminal && (p->step == 0 || silence >= REDRAW_SECONDS)) {
        draw_bar(p, fit);
        display->shown_seconds = p->seconds;
    } else if (!terminal && p->epoch_done &&
               (p->epoch % every == 0 || silence >= LONGEST_SILENCE)) {
        print_line(p, fit);
        display->shown_seconds = p->seconds;
    }
}
