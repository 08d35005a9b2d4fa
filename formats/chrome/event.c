#include "chrome/event.h"

#include "base/number.h"
#include "codecs/json_text.h"

static const struct {
    const char *name;
    uint32_t meaning;
} meanings[] = {
    {"profkit", PA_CHROME_OURS},
    {"FEE", PA_CHROME_PYTHON},
    {"fee", PA_CHROME_PYTHON},
    {"python_function", PA_CHROME_PYTHON},
    {"user_annotation", PA_CHROME_BLOCK},
    {"cpu_op", PA_CHROME_OPERATOR},
    {"Operator", PA_CHROME_OPERATOR},
    {"cuda_runtime", PA_CHROME_RUNTIME},
    {"cuda_driver", PA_CHROME_RUNTIME},
    {"xpu_runtime", PA_CHROME_RUNTIME},
    {"xpu_driver", PA_CHROME_RUNTIME},
    {"privateuse1_runtime", PA_CHROME_RUNTIME},
    {"privateuse1_driver", PA_CHROME_RUNTIME},
    {"Runtime", PA_CHROME_RUNTIME},
    {"kernel", PA_CHROME_KERNEL},
    {"Kernel", PA_CHROME_KERNEL},
    {"gpu_memcpy", PA_CHROME_COPY},
    {"Memcpy", PA_CHROME_COPY},
    {"gpu_memset", PA_CHROME_MEMSET},
    {"Memset", PA_CHROME_MEMSET},
    {"gpu_user_annotation", PA_CHROME_MARKER},
    {"cuda_sync", PA_CHROME_MARKER},
    {"Trace", PA_CHROME_PROFILER},
    {"overhead", PA_CHROME_PROFILER},
};

static uint32_t meaning_of(pa_slice categories) {
    uint32_t meaning = 0;
    while (categories.length) {
        pa_slice category = pa_slice_field(&categories, ',');
        for (size_t i = 0; i < PA_COUNT_OF(meanings); i++)
            if (pa_slice_is(category, meanings[i].name))
                meaning |= meanings[i].meaning;
    }
    return meaning;
}

static bool read_categories(pa_json *json, pa_chrome_event *event) {
    pa_slice text;
    if (!pa_json_string(json, &text))
        return true;
    event->categories = pa_text_ids_find(&event->known_categories, text);
    if (event->categories == PA_NONE)
        event->categories = pa_text_ids_add(&event->known_categories, text, meaning_of(text));
    return event->categories != PA_NONE;
}

static bool read_text(pa_json *json, pa_buffer *buffer) {
    pa_slice text;
    buffer->count = 0;
    return !pa_json_string_or_number(json, &text) || pa_buffer_append(buffer, text);
}

static bool read_argument(pa_json *json, pa_chrome_event *event, pa_slice key) {
    pa_buffer *text = &event->argument_text;
    pa_chrome_argument argument = {text->count, text->count + key.length, 0};
    if (!pa_buffer_append(text, key))
        return false;
    pa_json_kind kind = pa_json_peek(json);
    pa_slice value;
    if (pa_json_string_or_number(json, &value) && !pa_buffer_append(text, value))
        return false;
    argument.end = text->count;
    return kind == PA_JSON_OBJECT || kind == PA_JSON_ARRAY ||
           pa_array_push(&event->arguments, argument);
}

/* Most of a large trace is the arguments of operators and Python calls. */
static bool may_use_arguments(const pa_chrome_event *event) {
    return event->phase != 'X' || event->categories & PA_CHROME_OURS ||
           !(event->categories & (PA_CHROME_PYTHON | PA_CHROME_OPERATOR));
}

static bool read_arguments(pa_json *json, pa_chrome_event *event) {
    if (!may_use_arguments(event))
        pa_json_skip_like(json, event->categories & PA_CHROME_PYTHON ? &event->python_arguments
                                                                     : &event->operator_arguments);
    else if (pa_json_enter_object(json))
        for (pa_slice key; pa_json_next_key(json, &key);)
            if (!read_argument(json, event, key))
                return false;
    return true;
}

static void read_phase(pa_json *json, pa_chrome_event *event) {
    pa_slice text;
    if (pa_json_string(json, &text) && text.length == 1)
        event->phase = *text.at;
}

static void read_duration(pa_json *json, pa_chrome_event *event) {
    event->has_duration = true;
    if (!pa_json_microseconds(json, &event->duration))
        event->duration = INT64_MIN;
}

enum {
    NAME,
    PROCESS,
    THREAD,
    ID,
    CATEGORIES,
    ARGUMENTS,
    PHASE,
    TIME,
    DURATION,
    CPU_DURATION,
    KEY_COUNT
};

static const char *const key_names[KEY_COUNT + 1] = {
    [NAME] = "name",      [PROCESS] = "pid",       [THREAD] = "tid", [ID] = "id",
    [CATEGORIES] = "cat", [ARGUMENTS] = "args",    [PHASE] = "ph",   [TIME] = "ts",
    [DURATION] = "dur",   [CPU_DURATION] = "tdur",
};

/* False when memory is short. */
static bool read_member(pa_json *json, pa_chrome_event *event, int key) {
    switch (key) {
    case NAME:
        return read_text(json, &event->name);
    case PROCESS:
        return read_text(json, &event->process);
    case THREAD:
        return read_text(json, &event->thread);
    case ID:
        return read_text(json, &event->id);
    case CATEGORIES:
        return read_categories(json, event);
    case ARGUMENTS:
        return read_arguments(json, event);
    case PHASE:
        read_phase(json, event);
        return true;
    case TIME:
        event->has_time = pa_json_microseconds(json, &event->time);
        return true;
    case DURATION:
        read_duration(json, event);
        return true;
    case CPU_DURATION:
        event->has_cpu_duration = pa_json_microseconds(json, &event->cpu_duration);
        return true;
    default:
        pa_json_skip(json);
        return true;
    }
}

void pa_chrome_read_event(pa_json *json, pa_chrome_event *event) {
    event->offset = pa_input_offset(json->input);
    event->phase = 0;
    event->categories = 0;
    event->has_time = event->has_duration = event->has_cpu_duration = false;
    event->name.count = event->process.count = event->thread.count = event->id.count = 0;
    event->arguments.count = event->argument_text.count = 0;
    event->is_object = pa_json_enter_object(json);
    event->has_keys = false;
    for (int key = PA_JSON_FIRST_KEY; event->is_object; event->has_keys = true) {
        key = pa_json_next_key_among(json, key_names, &event->keys, key);
        if (key == PA_JSON_NO_KEY)
            break;
        if (!read_member(json, event, key))
            pa_error_settle(&json->fault, false);
    }
}

void pa_chrome_event_free(pa_chrome_event *event) {
    pa_array_free(&event->name);
    pa_array_free(&event->process);
    pa_array_free(&event->thread);
    pa_array_free(&event->id);
    pa_array_free(&event->arguments);
    pa_array_free(&event->argument_text);
    pa_text_ids_free(&event->known_categories);
}

pa_slice pa_chrome_key_at(const pa_chrome_event *event, size_t index) {
    pa_chrome_argument argument = event->arguments.items[index];
    return (pa_slice){event->argument_text.items + argument.key, argument.value - argument.key};
}

pa_slice pa_chrome_value_at(const pa_chrome_event *event, size_t index) {
    pa_chrome_argument argument = event->arguments.items[index];
    return (pa_slice){event->argument_text.items + argument.value, argument.end - argument.value};
}

pa_slice pa_chrome_text(const pa_chrome_event *event, const char *key) {
    for (size_t i = 0; i < event->arguments.count; i++)
        if (pa_slice_is(pa_chrome_key_at(event, i), key))
            return pa_chrome_value_at(event, i);
    return pa_slice_of("");
}

double pa_chrome_number(const pa_chrome_event *event, const char *key) {
    double value;
    return pa_parse_double(pa_chrome_text(event, key), &value) ? value : NAN;
}

bool pa_chrome_integer(const pa_chrome_event *event, const char *key, int64_t *value) {
    bool exact;
    return pa_json_parse_shifted(pa_chrome_text(event, key), 0, value, &exact) && exact;
}
