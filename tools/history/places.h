/* Recognizing a run's files and objects among the stored ones, in whichever checkout they lie. */
#ifndef HISTORY_PLACES_H
#define HISTORY_PLACES_H

#include "analysis/compare.h"
#include "history/database.h"

typedef struct places {
    bool are_objects;
    const char **paths; /* sorted, and borrowed from the runs */
    int64_t *ids;
    size_t count;
} places;

/* Stores the files of the runs' items, or else the objects of those that have no file. */
places store_places(database *db, const char *label, pa_run *const *runs, size_t run_count,
                    bool are_objects);

/* 0 if the item has no place of this kind. */
int64_t place_of(const places *stored, const pa_run_item *item);
void places_free(places *stored);

#endif
