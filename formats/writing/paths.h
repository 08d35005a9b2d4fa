/* Following the writing's stacks from sample to sample. */
#ifndef PA_FORMATS_WRITING_PATHS_H
#define PA_FORMATS_WRITING_PATHS_H

#include "writer.h"

/* The nodes of one stack, outermost first. A zeroed path is at PA_STACK_BASE; free it with
 * pa_array_free. */
typedef pa_ids pa_path;

/* How many leading nodes the path shares with the stack that ends at `node`. */
size_t pa_path_shared(const pa_path *path, const pa_stacks *stacks, uint32_t node);

/* Takes time only for the nodes that change. */
bool pa_path_move(pa_path *path, const pa_stacks *stacks, uint32_t node);

/* The samples by track, each track's in the order of time where that is known. Those without a
 * track are in one more group, at the end. */
bool pa_group_samples(pa_writing *writing, pa_groups *by_track);

#endif
