/* The data that the page's scripts read. */
#pragma once

#include "base/json.h"
#include "export/view.h"

/*
 * Beside names, it holds three tables, each as base64 of unsigned LEB128 numbers, row by row:
 *   nodes      the distance back to the parent (0 for none), the function
 *   entries    of one event: the thread under its last name, the node, the state
 *   stretches  of one event: the entry, the first time slot, the slots, the weight in each
 */
MUST_USE struct pevkit_error *page_data_build(struct view *view, json_t **data);
