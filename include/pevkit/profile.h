/* Named stacks with their weights, built from recordings, and the views of them. */
#pragma once

#include <pevkit/recording.h>

struct pevkit_profile;
