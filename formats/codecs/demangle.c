#include "codecs/demangle.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

typedef struct sink {
    pa_buffer *name;
    bool ok;
} sink;

typedef int demangler(const char *mangled, int options, demangle_callbackref take, void *context);

static void take_piece(const char *piece, size_t length, void *context) {
    sink *into = context;
    into->ok = into->ok && pa_buffer_append(into->name, (pa_slice){piece, length});
}

/* A demangler may write some pieces before it gives up. */
static bool attempt(demangler *demangle, const char *mangled, sink *into) {
    size_t start = into->name->count;
    if (demangle(mangled, DMGL_PARAMS | DMGL_ANSI, take_piece, into))
        return true;
    into->name->count = start;
    return false;
}

bool pa_demangle(const char *symbol, pa_buffer *name) {
    pa_slice rest = pa_slice_of(symbol);
    if (!pa_slice_starts(rest, "_Z") && !pa_slice_starts(rest, "_R"))
        return pa_buffer_append(name, rest);
    size_t length = strcspn(symbol, "@");
    char *mangled = strndup(symbol, length);
    sink into = {name, mangled != NULL};
    /* Rust comes first, because its older scheme is also valid C++. */
    if (mangled && (attempt(rust_demangle_callback, mangled, &into) ||
                    attempt(cplus_demangle_v3_callback, mangled, &into)))
        rest = pa_slice_after(rest, length);
    free(mangled);
    return into.ok && pa_buffer_append(name, rest);
}
