#include "history/places.h"

#include <stdlib.h>
#include <string.h>

static int by_path(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *path_of(const pa_run_item *item, bool is_object) {
    return !is_object ? item->file : item->file ? NULL : item->object;
}

static places collect(pa_run *const *runs, size_t run_count, bool are_objects) {
    size_t most = 0;
    for (size_t i = 0; i < run_count; i++)
        most += runs[i]->item_count;
    const char **paths = tool_alloc(most, sizeof *paths);
    size_t count = 0;
    for (size_t i = 0; i < run_count; i++)
        for (size_t item = 0; item < runs[i]->item_count; item++) {
            paths[count] = path_of(&runs[i]->items[item], are_objects);
            count += paths[count] != NULL;
        }
    qsort((void *)paths, count, sizeof *paths, by_path);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || strcmp(paths[i], paths[distinct - 1]) != 0)
            paths[distinct++] = paths[i];
    return (places){are_objects, paths, tool_alloc(distinct, sizeof(int64_t)), distinct};
}

/* These own their paths. */
static places read_known(database *db, const char *label, bool are_objects) {
    size_t most = (size_t)database_ask(db, "SELECT count(*) FROM stored_places", "");
    places known = {are_objects, tool_alloc(most, sizeof(char *)),
                    tool_alloc(most, sizeof(int64_t)), 0};
    query q = query_new(db, "SELECT id, path FROM stored_places WHERE label = ? AND is_object = ?");
    query_bind(&q, "ti", label, (int64_t)are_objects);
    while (query_next(&q)) {
        known.ids[known.count] = query_integer(&q, 0);
        known.paths[known.count++] = query_copy(&q, 1);
    }
    query_free(&q);
    return known;
}

places store_places(database *db, const char *label, pa_run *const *runs, size_t run_count,
                    bool are_objects) {
    places fresh = collect(runs, run_count, are_objects);
    if (fresh.count == 0)
        return fresh;
    places known = read_known(db, label, are_objects);
    size_t *partners = tool_alloc(fresh.count, sizeof *partners);
    if (!pa_pair_paths(known.paths, known.count, fresh.paths, fresh.count, partners))
        tool_check_memory(NULL);
    query put = query_new(db, "REPLACE INTO stored_places VALUES (nullif(?, 0), ?, ?, ?)");
    for (size_t i = 0; i < fresh.count; i++) {
        bool is_new = partners[i] == PA_UNPAIRED;
        fresh.ids[i] = is_new ? 0 : known.ids[partners[i]];
        if (!is_new && strcmp(known.paths[partners[i]], fresh.paths[i]) == 0)
            continue;
        query_bind(&put, "itit", fresh.ids[i], label, (int64_t)are_objects, fresh.paths[i]);
        query_next(&put);
        fresh.ids[i] = sqlite3_last_insert_rowid(db->handle);
    }
    query_free(&put);
    free(partners);
    for (size_t i = 0; i < known.count; i++)
        free((void *)known.paths[i]);
    places_free(&known);
    return fresh;
}

int64_t place_of(const places *stored, const pa_run_item *item) {
    const char *path = path_of(item, stored->are_objects);
    const char **found = path ? (const char **)bsearch((const void *)&path, (void *)stored->paths,
                                                       stored->count, sizeof path, by_path)
                              : NULL;
    return found ? stored->ids[found - stored->paths] : 0;
}

void places_free(places *stored) {
    free((void *)stored->paths);
    free(stored->ids);
}
