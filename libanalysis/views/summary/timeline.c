#include "views/summary/summary.h"
bool pa_summarize_timeline(pa_summary *summary) {
    return summary != NULL;
}
