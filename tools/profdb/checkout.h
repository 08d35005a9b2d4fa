/* What git and the CI service know of the commit that runs are added for. */
#ifndef PROFDB_CHECKOUT_H
#define PROFDB_CHECKOUT_H

#include "history/store.h"
#include "profdb/date.h"

typedef struct checkout {
    text commit, branch;
    date committed;
} checkout;

/* Fills in the commit, branch and date where they are missing, with strings that `known` owns. */
void complete_from_checkout(run_facts *facts, checkout *known);
void checkout_free(checkout *known);

#endif
