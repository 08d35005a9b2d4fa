#include "perf/folder.h"

#include <unistd.h>

#include "perf/code/search.h"
#include "perf/header.h"

bool pa_perf_find_folder_head(const char *folder, pa_buffer *head) {
    if (!pa_buffer_printf(head, pa_slice_ends(pa_slice_of(folder), "/") ? "%sdata" : "%s/data",
                          folder))
        return false;
    char start[PA_PERF_FILE_HEADER_SIZE];
    int descriptor = pa_perf_open_regular(head->items);
    if (descriptor < 0 || read(descriptor, start, sizeof start) != sizeof start ||
        !pa_perf_heads_folder(start))
        head->count = 0;
    if (descriptor >= 0)
        close(descriptor);
    return true;
}
