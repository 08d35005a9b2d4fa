/* Whole profiles, in the form in which the database keeps them. */
#ifndef HISTORY_PROFILES_H
#define HISTORY_PROFILES_H

#include "analysis/analysis.h"
#include "history/database.h"

/* Gives the size before compression. */
size_t pack_profile(const pa_profile *profile, text *packed);

/* `name` stands for the run in messages. The caller frees the result. */
pa_profile *stored_profile(database *db, int64_t run, const char *name);

#endif
