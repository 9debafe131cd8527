/* The parts of the text report. */
#pragma once

#include "base/buffer.h"
#include "export/view.h"

/* Prints what was measured and a colon, to begin a summary. */
void text_view_title(const struct view *view);

/* Prints a line in bold, after an empty one. The text must be ours, or escaped. */
void text_view_heading(const struct view *view, const char *text);

/* Prints a share in 8 columns, and its samples in 10 more if the view shows them. */
void text_view_share(const struct view *view, struct tally tally);
void text_view_share_title(const struct view *view, struct buffer *heading, const char *title);

/* The characters in well-formed text. */
size_t text_view_length(const char *text);

/* At most `most_rows` rows, with a line that sums up the rest. */
MUST_USE struct pevkit_error *text_table_write(const struct view *view,
                                               const struct sort_keys *keys, size_t most_rows);

/* A brief tree keeps only as many of its heaviest branches as fit a screen. */
MUST_USE struct pevkit_error *text_tree_write(const struct view *view,
                                              enum pevkit_view_tree direction, bool brief);
