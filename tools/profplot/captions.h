/* The words and colours of a panel: its title, what its numbers mean, and a name for each curve. */
#ifndef PROFPLOT_CAPTIONS_H
#define PROFPLOT_CAPTIONS_H

#include "profplot/panel.h"

/* The curves must have been reduced. */
void caption_panel(panel *part, const plot *job);

#endif
