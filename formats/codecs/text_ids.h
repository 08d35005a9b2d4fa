/* Remembers the id that a piece of text was found to stand for, so that text which repeats is
 * taken apart only once. A zeroed struct is empty. */
#ifndef PA_FORMATS_TEXT_IDS_H
#define PA_FORMATS_TEXT_IDS_H

#include "base/arena.h"
#include "base/index.h"

typedef struct pa_text_id {
    const char *text;
    uint32_t length, id;
} pa_text_id;

typedef struct pa_text_ids {
    pa_arena arena;
    PA_ARRAY(pa_text_id) entries;
    pa_index index;
} pa_text_ids;

/* PA_NONE for text that was never added. */
uint32_t pa_text_ids_find(const pa_text_ids *ids, pa_slice text);

/* Copies the text. Gives `id` back, or PA_NONE on failure, which an `id` of PA_NONE also is. */
uint32_t pa_text_ids_add(pa_text_ids *ids, pa_slice text, uint32_t id);

void pa_text_ids_free(pa_text_ids *ids);

#endif
