/* Looking ahead in JSON: for probes, and for a place to go on from after damage. */
#include "codecs/json.h"

enum {
    LOOKAHEAD = 64 * 1024
};

typedef struct preview {
    pa_input input;
    pa_json json;
} preview;

static pa_json *open_preview(preview *view, pa_slice text) {
    view->input = pa_input_over(text);
    pa_json_open(&view->json, &view->input);
    return &view->json;
}

/* Gives the text from the next value on, if one was `found`. */
static pa_slice close_preview(preview *view, bool found) {
    found = found && pa_json_peek(&view->json) != PA_JSON_NOTHING;
    pa_json_close(&view->json);
    return found ? pa_input_at_hand(&view->input) : (pa_slice){"", 0};
}

pa_slice pa_json_find_key(pa_slice head, const char *key) {
    preview view;
    pa_json *json = open_preview(&view, head);
    if (pa_json_peek(json) == PA_JSON_OBJECT && pa_json_enter_object(json))
        for (pa_slice each; pa_json_next_key(json, &each); pa_json_skip(json))
            if (pa_slice_is(each, key))
                return close_preview(&view, true);
    return close_preview(&view, false);
}

pa_slice pa_json_find_first_item(pa_slice head) {
    preview view;
    pa_json *json = open_preview(&view, head);
    return close_preview(&view, pa_json_peek(json) == PA_JSON_ARRAY && pa_json_enter_array(json) &&
                                    pa_json_next_item(json));
}

pa_slice pa_json_find_extent(pa_slice head, bool *is_broken) {
    preview view;
    pa_json *json = open_preview(&view, head);
    *is_broken = !pa_json_skip(json) && json->fault.code != PA_ERR_TRUNCATED;
    pa_json_close(json);
    return pa_slice_between(head.at, view.input.at);
}

/* Whether the bracket that starts `text` closes the array itself. One that closes something inside
 * a broken item is followed by further items, and one inside a string by bad syntax. */
static bool closes_the_array(pa_slice text, const char *key) {
    preview view;
    pa_json *json = open_preview(&view, text);
    char previous = 0;
    while (pa_json_sound(json) && !pa_json_at_end(json)) {
        char byte = *view.input.at;
        if (byte == ']' || byte == '}' || byte == ',' || byte == ':')
            view.input.at++;
        else if (previous == ':' ||
                 (previous == ',' && !pa_json_has_key(pa_input_at_hand(&view.input), key)))
            pa_json_skip(json);
        else
            break;
        previous = byte;
    }
    pa_json_close(json);
    return view.input.at == view.input.end;
}

static pa_slice look_ahead(pa_input *input) {
    return pa_input_need(input, LOOKAHEAD) ? (pa_slice){input->at, LOOKAHEAD}
                                           : pa_input_at_hand(input);
}

bool pa_json_resume(pa_json *json, const char *key) {
    if (json->fault.code != PA_ERR_MALFORMED && json->fault.code != PA_ERR_LIMIT)
        return false;
    pa_input *input = json->input;
    pa_error damage = json->fault;
    pa_error_reset(&json->fault);
    json->just_entered = false;
    for (char previous = '}'; !pa_json_at_end(json); previous = *input->at++) {
        char byte = *input->at;
        bool at_item = byte == '{' && previous != ':' && pa_json_has_key(look_ahead(input), key);
        bool at_end = byte == ']' && previous == '}' && closes_the_array(look_ahead(input), key);
        if (at_item || at_end) {
            input->at += at_end;
            if (json->resumptions++ == 0)
                json->first_damage = damage;
            return at_item;
        }
    }
    json->fault = damage;
    return false;
}
