/* Short cuts through many objects that are written alike. Text is remembered once it has been
 * parsed, and from then on only compared, so nothing passes that the parser would not pass. */
#ifndef PA_FORMATS_JSON_ALIKE_H
#define PA_FORMATS_JSON_ALIKE_H

#include "codecs/json.h"

enum {
    PA_JSON_MOST_KEYS = 16,
    PA_JSON_OTHER_KEY = PA_JSON_MOST_KEYS,
    PA_JSON_FIRST_KEY, /* stands for the key before the first */
    PA_JSON_NO_KEY,    /* at the closing brace, or a fault */
    PA_JSON_GAP_WORDS = 3,
    PA_JSON_LONGEST_MODEL = 1024,
    PA_JSON_MODEL_PADDING = 16, /* lets its end be compared as a vector too */
};

/* The text from one value to the next, such as `, "ts": `. */
typedef struct pa_json_gap {
    uint64_t words[PA_JSON_GAP_WORDS], masks[PA_JSON_GAP_WORDS];
    uint32_t length; /* 0 where none is known */
    int key;
} pa_json_gap;

/* Zeroed, it knows nothing. */
typedef struct pa_json_keys {
    pa_json_gap after[PA_JSON_FIRST_KEY + 1];
} pa_json_keys;

int pa_json_learn_key(pa_json *json, const char *const *names, pa_json_gap *gap);

static inline bool pa_json_gap_comes_next(const pa_json_gap *gap, const pa_input *input) {
    uint64_t words[PA_JSON_GAP_WORDS];
    if (!gap->length || pa_input_available(input) < sizeof words)
        return false;
    memcpy(words, input->at, sizeof words);
    uint64_t difference = 0;
    for (size_t i = 0; i < PA_JSON_GAP_WORDS; i++)
        difference |= (words[i] ^ gap->words[i]) & gap->masks[i];
    return difference == 0;
}

/* As pa_json_next_key, but gives the key's place among `names`, which end with NULL and are always
 * the same for these `keys`. `previous` is what the last call for this object gave. */
static inline int pa_json_next_key_among(pa_json *json, const char *const *names,
                                         pa_json_keys *keys, int previous) {
    pa_json_gap *gap = &keys->after[previous];
    if (!pa_json_sound(json) || !pa_json_gap_comes_next(gap, json->input))
        return pa_json_learn_key(json, names, gap);
    json->input->at += gap->length;
    json->just_entered = false;
    return gap->key;
}

/* The last array or object that was skipped. Zeroed, it is none. */
typedef struct pa_json_model {
    size_t length;
    char text[PA_JSON_LONGEST_MODEL + PA_JSON_MODEL_PADDING];
} pa_json_model;

/* As pa_json_skip, and quick for a value that differs from the model only in its digits. */
bool pa_json_skip_like(pa_json *json, pa_json_model *model);

#endif
