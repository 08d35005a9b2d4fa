/* The dump's structure:
 *     {(file, line, name): (primitive calls, all calls, self, cumulative, {caller's key: edge})}
 * Marshal writes any object that Python shares only once, so a key, an edge, a dict of callers or a
 * whole entry may be a reference to an earlier one. */
#include <inttypes.h>
#include <math.h>

#include "codecs/marshal.h"
#include "pstats/dump.h"
#include "pstats/keys.h"

enum role {
    ROLE_KEY = 1,
    ROLE_ENTRY,
    ROLE_CALLERS,
    ROLE_EDGE
};

/* What a shared dict of callers or a shared entry held. */
typedef struct shared_entry {
    pa_figures figures;
    uint32_t first_edge, edge_count;
} shared_entry;

typedef struct parser {
    pa_marshal marshal;
    pa_profile *profile;
    pa_pstats_traits *traits;
    PA_ARRAY(shared_entry) shared;
    pa_pstats_keys keys;
} parser;

/* Sharing lets a small file describe a huge graph, which no profiler does. */
enum {
    MOST_EDGES_PER_BYTE = 4
};

static const pa_concern trailing_bytes = {"trailing-data", true};

static bool expected(parser *p, const char *what) {
    return pa_fail_at_byte(p->marshal.err, PA_ERR_MALFORMED, p->marshal.token_offset,
                           "not a pstats dump: expected %s", what);
}

static bool is_again(const pa_marshal_token *token, enum role role) {
    return token->type == PA_MARSHAL_AGAIN && token->as.meaning.role == role;
}

static bool is_tuple(const pa_marshal_token *token, uint32_t count) {
    return token->type == PA_MARSHAL_TUPLE && token->as.count == count;
}

static inline bool read_number(parser *p, const char *what, double *number) {
    pa_marshal_token token;
    if (!pa_marshal_next(&p->marshal, &token))
        return false;
    *number = token.as.number;
    return (token.type == PA_MARSHAL_NUMBER && isfinite(*number)) || expected(p, what);
}

static bool read_text(parser *p, const char *what, const char **text) {
    pa_marshal_token token;
    if (!pa_marshal_next(&p->marshal, &token) ||
        (token.type == PA_MARSHAL_CODE && !pa_marshal_name_code(&p->marshal, &token)))
        return false;
    *text = token.as.text;
    return token.type == PA_MARSHAL_TEXT || expected(p, what);
}

/* The sampler gives None or -1 for a frame that is on no line. */
static bool read_line(parser *p, uint32_t *line) {
    pa_marshal_token token;
    if (!pa_marshal_next(&p->marshal, &token))
        return false;
    bool is_number = token.type == PA_MARSHAL_NUMBER;
    *line = is_number && token.as.number > 0 && token.as.number <= UINT32_MAX
                ? (uint32_t)token.as.number
                : 0;
    return is_number || token.type == PA_MARSHAL_CONSTANT || expected(p, "a line number");
}

static bool read_key(parser *p, const pa_marshal_token *start, uint32_t *id) {
    if (is_again(start, ROLE_KEY)) {
        *id = start->as.meaning.id;
        return true;
    }
    if (!is_tuple(start, 3))
        return expected(p, "a (file, line, name) key");
    pa_function function = {0};
    if (!read_text(p, "a file name", &function.file) || !read_line(p, &function.line) ||
        !read_text(p, "a function name", &function.name))
        return false;
    *id = pa_pstats_add_key(&p->keys, function);
    pa_marshal_define(&p->marshal, start, ROLE_KEY, *id);
    return *id != PA_NONE;
}

static bool read_figures(parser *p, double *first_count, double *second_count, pa_cost *cost) {
    if (!read_number(p, "a count of calls", first_count) ||
        !read_number(p, "a count of calls", second_count) ||
        !read_number(p, "a finite time", &cost->self) ||
        !read_number(p, "a finite time", &cost->cumulative))
        return false;
    p->traits->negative_counts |= *first_count < 0 || *second_count < 0;
    return true;
}

static bool add_edge(parser *p, pa_arc arc, pa_figures figures) {
    uint32_t edge = pa_totals_append_edge(&p->profile->totals, arc);
    if (edge == PA_NONE)
        return false;
    pa_ledger_add(&p->profile->totals.edges, 0, edge, figures);
    return true;
}

/* An entry orders its counts (primitive, all), but an edge (all, primitive). The two are equal
 * without recursion, so only a recursive sample exposes a mix-up. */
static bool read_edge(parser *p, pa_arc arc) {
    const pa_totals *totals = &p->profile->totals;
    pa_marshal_token token;
    pa_figures edge = {{NAN, NAN}, {NAN, NAN}, 0};
    if (!pa_marshal_next(&p->marshal, &token))
        return false;
    if (is_tuple(&token, 4)) {
        if (!read_figures(p, &edge.calls.all, &edge.calls.primitive, &edge.cost))
            return false;
        pa_marshal_define(&p->marshal, &token, ROLE_EDGE, (uint32_t)totals->arcs.count);
    } else if (is_again(&token, ROLE_EDGE)) {
        edge = pa_ledger_row(&totals->edges, 0, token.as.meaning.id);
    } else if (token.type == PA_MARSHAL_NUMBER && isfinite(token.as.number)) {
        edge.calls.all = token.as.number;
        p->traits->bare_edges = true;
        p->traits->negative_counts |= edge.calls.all < 0;
    } else {
        return expected(p, "a caller's four figures or its count");
    }
    return add_edge(p, arc, edge);
}

static bool copy_edges(parser *p, shared_entry shared, uint32_t callee) {
    const pa_totals *totals = &p->profile->totals;
    if (totals->arcs.count + shared.edge_count > MOST_EDGES_PER_BYTE * p->marshal.token_offset)
        return pa_fail_at_byte(p->marshal.err, PA_ERR_LIMIT, p->marshal.token_offset,
                               "shared callers expand to over %d edges for each byte of the file",
                               MOST_EDGES_PER_BYTE);
    for (uint32_t edge = shared.first_edge; edge < shared.first_edge + shared.edge_count; edge++)
        if (!add_edge(p, (pa_arc){totals->arcs.items[edge].from, callee},
                      pa_ledger_row(&totals->edges, 0, edge)))
            return false;
    return true;
}

/* The container's edges are those from `first_edge` on. */
static bool share(parser *p, const pa_marshal_token *container, enum role role, pa_figures figures,
                  uint32_t first_edge) {
    if (container->slot == PA_NONE)
        return true;
    uint32_t edge_count = (uint32_t)p->profile->totals.arcs.count - first_edge;
    pa_marshal_define(&p->marshal, container, role, (uint32_t)p->shared.count);
    return pa_array_push(&p->shared, (shared_entry){figures, first_edge, edge_count});
}

static bool read_callers(parser *p, uint32_t callee) {
    pa_marshal_token dict;
    if (!pa_marshal_next(&p->marshal, &dict))
        return false;
    if (is_again(&dict, ROLE_CALLERS))
        return copy_edges(p, p->shared.items[dict.as.meaning.id], callee);
    if (dict.type != PA_MARSHAL_DICT)
        return expected(p, "a dict of callers");
    uint32_t first_edge = (uint32_t)p->profile->totals.arcs.count;
    for (pa_marshal_token key; pa_marshal_next(&p->marshal, &key);) {
        if (key.type == PA_MARSHAL_END)
            return share(p, &dict, ROLE_CALLERS, (pa_figures){0}, first_edge);
        uint32_t caller;
        if (!read_key(p, &key, &caller) || !read_edge(p, (pa_arc){caller, callee}))
            break;
    }
    return false;
}

static bool read_entry(parser *p, uint32_t id) {
    pa_marshal_token token;
    pa_figures own = {0};
    uint32_t first_edge = (uint32_t)p->profile->totals.arcs.count;
    if (!pa_marshal_next(&p->marshal, &token))
        return false;
    bool ok;
    if (is_again(&token, ROLE_ENTRY)) {
        own = p->shared.items[token.as.meaning.id].figures;
        ok = copy_edges(p, p->shared.items[token.as.meaning.id], id);
    } else {
        ok =
            (is_tuple(&token, 5) || expected(p, "an entry of two counts, two times and callers")) &&
            read_figures(p, &own.calls.primitive, &own.calls.all, &own.cost) &&
            read_callers(p, id) && share(p, &token, ROLE_ENTRY, own, first_edge);
    }
    return ok && pa_pstats_add_entry(&p->keys, id, own);
}

static bool read_sampled_mark(parser *p) {
    const char *name;
    pa_marshal_token value;
    p->traits->sampled = true;
    return read_text(p, "\"__sampled__\"", &name) &&
           (strcmp(name, "__sampled__") == 0 || expected(p, "\"__sampled__\"")) &&
           pa_marshal_next(&p->marshal, &value) &&
           (value.type == PA_MARSHAL_CONSTANT || expected(p, "True"));
}

static bool read_dict(parser *p) {
    pa_marshal_token token;
    if (!pa_marshal_next(&p->marshal, &token))
        return false;
    if (token.type != PA_MARSHAL_DICT)
        return expected(p, "a dict");
    while (pa_marshal_next(&p->marshal, &token)) {
        if (token.type == PA_MARSHAL_END)
            return true;
        pa_marshal_look_ahead(&p->marshal);
        uint32_t id;
        if (is_tuple(&token, 1) ? !read_sampled_mark(p)
                                : !read_key(p, &token, &id) || !read_entry(p, id))
            break;
    }
    return false;
}

static void mark_bare_callers_unknown(pa_ledger *functions) {
    for (uint32_t id = 0; id < functions->flags.count; id++)
        if (!(functions->flags.items[id] & PA_PRESENT))
            pa_ledger_add(functions, 0, id, (pa_figures){{NAN, NAN}, {NAN, NAN}, 0});
}

bool pa_pstats_read_entries(pa_reading *reading, pa_pstats_traits *traits) {
    pa_profile *profile = reading->profile;
    parser p = {
        .marshal = {.input = reading->input, .pool = &profile->strings, .err = reading->err},
        .profile = profile,
        .traits = traits,
        .keys = {.profile = profile}};
    bool ok = pa_profile_fit_totals(profile) && read_dict(&p) && pa_pstats_keys_finish(&p.keys);
    pa_pstats_keys_free(&p.keys);
    pa_marshal_free(&p.marshal);
    pa_array_free(&p.shared);
    if (!ok)
        return false;
    mark_bare_callers_unknown(&profile->totals.functions);
    uint64_t end = pa_input_offset(reading->input);
    uint64_t extra = pa_input_drain(reading->input);
    return extra == 0 ||
           pa_reading_warn(reading, &trailing_bytes, 1,
                           "byte %" PRIu64 ": ignored %" PRIu64 " bytes after the end of the dump",
                           end, extra);
}
