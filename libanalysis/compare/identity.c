/* What stays the same of a name and a path from one run to the next. */
#include <ctype.h>

#include "analysis/compare.h"
#include "base/slice.h"
#include "base/sort.h"
#include "model/provenance.h"

enum {
    LEAST_ADDRESS_DIGITS = 8
};

void pa_strip_addresses(char *name) {
    static const char lead[] = " at ";
    static const char stand_in[] = "0x…";
    for (char *at = name; (at = strstr(at, "0x"));) {
        char *end = at + 2;
        while (isxdigit((unsigned char)*end))
            end++;
        size_t digits = (size_t)(end - at) - 2;
        if (digits && pa_slice_ends(pa_slice_between(name, at), lead)) {
            at -= strlen(lead);
        } else if (digits >= LEAST_ADDRESS_DIGITS) {
            memcpy(at, stand_in, sizeof stand_in - 1);
            at += sizeof stand_in - 1;
        } else {
            at = end;
        }
        memmove(at, end, strlen(end) + 1);
    }
}

/* The known paths, then the fresh. */
typedef struct pairing {
    pa_slice *paths;
    bool *is_paired;
    size_t known_count;
    size_t *partners;
} pairing;

static int byte_from_end(pa_slice path, size_t back) {
    if (back >= path.length)
        return -1;
    char byte = path.at[path.length - 1 - back];
    return pa_is_separator(byte) ? 0 : (unsigned char)byte;
}

static int compare_backwards(const void *paths, uint32_t a, uint32_t b) {
    const pa_slice *path = paths;
    for (size_t back = 0;; back++) {
        int left = byte_from_end(path[a], back);
        int right = byte_from_end(path[b], back);
        if (left != right || left < 0)
            return left - right;
    }
}

/* SIZE_MAX for equal paths. */
static size_t shared_components(pa_slice a, pa_slice b) {
    size_t count = 0;
    for (size_t back = 0;; back++) {
        int left = byte_from_end(a, back);
        int right = byte_from_end(b, back);
        if (left < 0 && right < 0)
            return SIZE_MAX;
        count += left <= 0 && right <= 0;
        if (left != right)
            return count;
    }
}

/* One package's __init__.py is not another's, nor the user's. */
static bool may_be_same(const char *a, const char *b) {
    const char *within_a = pa_path_within_library(a);
    const char *within_b = pa_path_within_library(b);
    if (within_a != a && within_b != b)
        return strcmp(within_a, within_b) == 0;
    return within_a != a ? pa_slice_ends(pa_slice_of(b), within_a)
                         : within_b == b || pa_slice_ends(pa_slice_of(a), within_b);
}

/* Pairs a run of paths with the same ending, if just one known and one fresh are left in it. */
static void pair_alone(pairing *p, const uint32_t *ids, size_t count) {
    size_t left[2] = {0, 0};
    uint32_t last[2] = {0, 0};
    for (size_t i = 0; i < count; i++) {
        bool is_fresh = ids[i] >= p->known_count;
        if (!p->is_paired[ids[i]]) {
            left[is_fresh]++;
            last[is_fresh] = ids[i];
        }
    }
    if (left[0] != 1 || left[1] != 1 || !may_be_same(p->paths[last[0]].at, p->paths[last[1]].at))
        return;
    p->is_paired[last[0]] = p->is_paired[last[1]] = true;
    p->partners[last[1] - p->known_count] = last[0];
}

/* `shared[i]` is what order[i] has in common with order[i + 1]. Gives the next lower depth. */
static size_t pair_at_depth(pairing *p, const uint32_t *order, const size_t *shared, size_t count,
                            size_t depth) {
    size_t next = 0;
    for (size_t first = 0, at = 0; at < count; at++) {
        if (shared[at] >= depth)
            continue;
        next = shared[at] > next ? shared[at] : next;
        pair_alone(p, order + first, at + 1 - first);
        first = at + 1;
    }
    return next;
}

bool pa_pair_paths(const char *const *known, size_t known_count, const char *const *fresh,
                   size_t fresh_count, size_t *partners) {
    size_t count = known_count + fresh_count;
    pairing p = {calloc(count + 1, sizeof *p.paths), calloc(count + 1, sizeof *p.is_paired),
                 known_count, partners};
    size_t *shared = calloc(count + 1, sizeof *shared);
    for (size_t i = 0; i < fresh_count; i++)
        partners[i] = PA_UNPAIRED;
    for (size_t i = 0; p.paths && i < count; i++)
        p.paths[i] = pa_slice_of(i < known_count ? known[i] : fresh[i - known_count]);
    uint32_t *order = p.paths ? pa_sorted_ids(count, compare_backwards, p.paths) : NULL;
    bool ok = order && p.is_paired && shared;
    for (size_t i = 0; ok && i + 1 < count; i++)
        shared[i] = shared_components(p.paths[order[i]], p.paths[order[i + 1]]);
    for (size_t depth = SIZE_MAX; ok && depth > 0;)
        depth = pair_at_depth(&p, order, shared, count, depth);
    free(order);
    free(shared);
    free(p.paths);
    free(p.is_paired);
    return ok;
}
