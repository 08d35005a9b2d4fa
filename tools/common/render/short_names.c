#include "common/render/short_names.h"

#include <string.h>

/* What follows `prefix`, or NULL. */
static const char *after(const char *string, const char *prefix) {
    return string && strncmp(string, prefix, strlen(prefix)) == 0 ? string + strlen(prefix) : NULL;
}

void abbreviate_name(text *name) {
    const char *function = after(text_of(name), "<built-in method ");
    const char *method = after(text_of(name), "<method '");
    const char *owner = method ? after(strchr(method, '\''), "' of '") : NULL;
    text shorter = {0};
    if (function)
        text_add_bytes(&shorter, function, strcspn(function, ">"));
    else if (owner)
        text_printf(&shorter, "%.*s.%.*s", (int)strcspn(owner, "'"), owner,
                    (int)strcspn(method, "'"), method);
    else
        return;
    text_free(name);
    *name = shorter;
}
