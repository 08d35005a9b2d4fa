/* Which of the turns in a course are large and sure enough to tell. */
#ifndef PA_COMPARE_CHANGE_EVIDENCE_H
#define PA_COMPARE_CHANGE_EVIDENCE_H

#include "compare/change_course.h"

typedef PA_ARRAY(pa_change) pa_change_list;

/* Appends the course's steps and drifts. */
bool pa_add_changes(const pa_course *course, pa_change_list *found);

#endif
