/* The order in which people expect names with numbers: "rank 2" before "rank 10". */
#ifndef PA_BASE_NATURAL_ORDER_H
#define PA_BASE_NATURAL_ORDER_H

/* As strcmp, and zero only for equal text. NULL comes last. */
int pa_compare_naturally(const char *a, const char *b);

#endif
