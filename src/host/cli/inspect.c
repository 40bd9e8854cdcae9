// The commands that describe things: info and devices.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

// Prints a value on the current line; an object in a list, or text of several lines, goes below it.
static void print_value(json_t *value) {
    const char *key, *text = json_string_value(value), *separator = "";
    size_t index;
    json_t *item;
    if (text && strchr(text, '\n')) {
        for (; *text; text += index + (text[index] == '\n')) {
            index = strcspn(text, "\n");
            printf("\n  %.*s", (int)index, text);
        }
    } else if (text) {
        printf(" %s", *text ? text : "not recorded");
    } else if (json_is_number(value)) {
        printf(json_is_integer(value) ? " %.0f" : " %.5g", json_number_value(value));
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? " yes" : " no", stdout);
    } else if (json_is_null(value)) {
        fputs(" not finite", stdout);
    }
    json_array_foreach (value, index, item) {
        fputs(json_is_object(item) ? "\n " : index ? "," : "", stdout);
        print_value(item);
    }
    json_object_foreach (value, key, item) {
        printf("%s %s", separator, key);
        print_value(item);
        separator = ",";
    }
}

dinn_status run_info(invocation *call) {
    char *text;
    TRY(dinn_file_describe(&text, call->operands[0]));
    json_t *description = call->options[OPTION_JSON] ? nullptr : json_loads(text, 0, nullptr),
           *value;
    const char *key;
    if (!description)
        puts(text);
    json_object_foreach (description, key, value) {
        printf("%s:", key);
        print_value(value);
        putchar('\n');
    }
    json_decref(description);
    free(text);
    return DINN_OK;
}

// Returns how many cards the backend has.
static int describe_device(json_t *list, bool *chosen, const dinn_backend_options *options,
                           bool as_json) {
    dinn_backend *backend = nullptr;
    bool ready = dinn_backend_open(&backend, options) == DINN_OK;
    dinn_backend_info info = ready ? dinn_backend_describe(backend) : (dinn_backend_info){0};
    json_array_append_new(list, json_pack("{ss ss sb si si ss* ss* ss*}", "backend", options->name,
                                          "variant", options->variant, "available", ready,
                                          "threads", info.threads, "device", options->device,
                                          "name", info.device, "basis", info.basis, "reason",
                                          ready ? nullptr : dinn_last_error()));
    if (!as_json) {
        printf("%-10s %-12s ", options->name, options->variant);
        if (!ready)
            printf("unavailable: %s\n", dinn_last_error());
        else if (info.device)
            printf("ready; device %d: %s", options->device, info.device);
        else
            printf("ready; threads: %d", info.threads);
        if (ready)
            printf("; basis: %s%s\n", info.basis,
                   *chosen || info.by_name_only ? "" : "; the default for training");
    }
    *chosen = *chosen || (ready && !info.by_name_only);
    dinn_backend_close(backend);
    return info.devices;
}

dinn_status run_devices(invocation *call) {
    json_t *list = json_array();
    dinn_backend_options options;
    bool chosen = false, as_json = call->options[OPTION_JSON];
    for (size_t i = 0; dinn_backend_list(&options, i); i++) {
        int cards = describe_device(list, &chosen, &options, as_json);
        while (++options.device < cards)
            describe_device(list, &chosen, &options, as_json);
    }
    if (as_json)
        print_json(json_incref(list));
    json_decref(list);
    return DINN_OK;
}
