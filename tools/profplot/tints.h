/* Which names get a tint of their own: the weightiest, as far as the tints go. */
#ifndef PROFPLOT_TINTS_H
#define PROFPLOT_TINTS_H

#include <stddef.h>

#include "profplot/palette.h"

/* A zeroed one is empty. It borrows the names. */
typedef struct tint_book {
    const char *names[TINT_COUNT];
    size_t count;
} tint_book;

typedef struct weighed_name {
    const char *name; /* NULL for an entry to pass over */
    double weight;
} weighed_name;

/* Numbered steps, such as "ProfilerStep#3", count as one name: that before the number. */
size_t stem_length(const char *name);

/* Adds up the weights of equal names, and reorders the list so that it starts with the distinct
 * names, weightiest first. Gives their number. */
size_t rank_names(weighed_name *list, size_t count);

/* Adds a new name if there is room. TINT_COUNT for a name that is not in the book. */
uint8_t tint_from_book(tint_book *book, const char *name);

/* For when there are too many names to list. The same for a name in every picture. */
uint8_t tint_by_chance(const char *name);

#endif
