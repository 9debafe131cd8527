/* Writing recordings, with stacks unwound on the way. */
#pragma once

#include <pevkit/session.h>

struct pevkit_capture;
