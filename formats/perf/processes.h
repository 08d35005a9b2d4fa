/* The threads and their mappings, as of the last record that was applied. */
#ifndef PA_PERF_PROCESSES_H
#define PA_PERF_PROCESSES_H

#include "perf/code/objects.h"

typedef struct pa_perf_mapping {
    uint64_t start, end;
    uint64_t bias; /* an address less this is the offset in the object */
    pa_perf_object *object;
} pa_perf_mapping;

typedef struct pa_perf_space {
    PA_ARRAY(pa_perf_mapping) mappings; /* in order, and apart */
    uint32_t version;                   /* two spaces of one version hold the same */
} pa_perf_space;

typedef struct pa_perf_thread {
    uint32_t tid;
    const char *name; /* NULL where unknown */
    uint32_t track;   /* PA_NONE until a sample needs it, and again after a change of name */
    uint32_t pid_of_track;
    pa_perf_space space; /* of the process whose id is this thread's */
} pa_perf_thread;

/* Set `objects` and zero the rest. */
typedef struct pa_perf_processes {
    pa_perf_objects *objects;
    PA_ARRAY(pa_perf_thread *) threads;
    pa_index index;
    pa_perf_thread *last_found;
    pa_perf_space kernel;
    uint32_t last_version;
} pa_perf_processes;

/* Takes in a record of a mapping, a name or a fork, and passes over others. */
bool pa_perf_processes_apply(pa_perf_processes *processes, pa_perf_record record);

/* Added if new. NULL on failure. */
pa_perf_thread *pa_perf_thread_of(pa_perf_processes *processes, uint32_t tid);

/* The track of a thread under its present name, or PA_NONE on failure. */
uint32_t pa_perf_track_of(pa_perf_processes *processes, uint32_t pid, uint32_t tid);

/* NULL where nothing is mapped. */
const pa_perf_mapping *pa_perf_mapping_at(const pa_perf_space *space, uint64_t address);

void pa_perf_processes_free(pa_perf_processes *processes);

#endif
