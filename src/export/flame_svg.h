/* Draws a call tree as a flame graph in SVG, without scripts. */
#pragma once

#include "base/buffer.h"
#include "export/call_tree.h"

/* A narrower box could not be seen. */
#define FLAME_LEAST_PERCENT 0.02

struct flame_colour {
    int hue;
    int saturation; /* in percent, as is the lightness */
    int lightness;
};

struct flame_picture {
    struct pevkit_profile *profile;
    const struct call_tree *tree;
    const char *title;
    /* Gives a box its colour, and appends what its tooltip says after the name. */
    struct flame_colour (*describe)(const void *context, const struct call_node *node,
                                    struct buffer *details);
    const void *context;
};

MUST_USE struct pevkit_error *flame_svg_write(const struct flame_picture *picture, FILE *out);
