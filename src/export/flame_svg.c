#include "export/flame_svg.h"

#include "base/text.h"

enum {
    PICTURE_WIDTH = 1200,
    MARGIN = 10,
    TITLE_HEIGHT = 36,
    ROW_HEIGHT = 17,
    CHARACTER_WIDTH = 7
};

struct box {
    double left;
    double width;
    size_t depth;
};

/* Prints at most `most` characters as XML text. */
static void print_text(FILE *out, const char *text, size_t most)
{
    AUTO(buffer) struct buffer escaped = {0};
    text_set_shortened(&escaped, text, most);
    text = buffer_text(&escaped);
    for (size_t length, count = 1; (length = text_character_length(text));
         text += length, count++) {
        bool forbidden =
            text_starts_with(text, "\xef\xbf\xbe") || text_starts_with(text, "\xef\xbf\xbf");
        if (count == most && text[length]) {
            fputs("\xe2\x80\xa6", out);
            return;
        }
        if (forbidden || *text == '<' || *text == '>' || *text == '&')
            fprintf(out, "&#%d;", forbidden ? 0xfffd : *text);
        else
            fwrite(text, 1, length, out);
    }
}

static struct pevkit_error *draw_box(const struct flame_picture *picture,
                                     const struct call_node *node, struct box box, FILE *out)
{
    const char *label;
    TRY(profile_function_label(picture->profile, node->function, &label));
    AUTO(buffer) struct buffer tooltip = {0};
    buffer_append_text(&tooltip, label);
    struct flame_colour colour = picture->describe(picture->context, node, &tooltip);
    size_t top = TITLE_HEIGHT + (box.depth - 1) * ROW_HEIGHT;
    fputs("<g><title>", out);
    print_text(out, buffer_text(&tooltip), SIZE_MAX);
    /* Whole hundredths, since the caller's locale may write a comma for the point. */
    fprintf(out,
            "</title><rect x=\"%lde-2\" y=\"%zu\" width=\"%lde-2\" height=\"%d\" "
            "fill=\"hsl(%d,%d%%,%d%%)\"/>",
            (long)(100 * box.left), top, (long)(100 * (box.width - MINIMUM(box.width / 4, 1))),
            ROW_HEIGHT - 1, colour.hue, colour.saturation, colour.lightness);
    if (box.width > 4 * CHARACTER_WIDTH) {
        fprintf(out, "<text x=\"%d\" y=\"%zu\">", (int)box.left + 3, top + 12);
        print_text(out, label, (size_t)(box.width - 5) / CHARACTER_WIDTH);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
    return buffer_status(&tooltip);
}

static size_t tree_depth(const struct call_tree *tree)
{
    size_t deepest = 0;
    size_t depth = 0;
    for (uint32_t id = CALL_TREE_ROOT; (id = call_tree_next(tree, id, &depth)) != NO_ID;)
        deepest = MAXIMUM(deepest, depth);
    return deepest;
}

struct pevkit_error *flame_svg_write(const struct flame_picture *picture, FILE *out)
{
    const struct call_node *nodes = picture->tree->nodes.items;
    size_t rows = tree_depth(picture->tree);
    size_t height = TITLE_HEIGHT + rows * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 "
            "%d %zu\" "
            "font-family=\"monospace\" font-size=\"11.5\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
            "<text x=\"%d\" y=\"22\" font-size=\"14\" font-weight=\"bold\">",
            PICTURE_WIDTH, height, PICTURE_WIDTH, height, MARGIN);
    print_text(out, picture->title, 138);
    fputs("</text>\n", out);

    double whole = 0;
    for (size_t id = 1; id < picture->tree->nodes.count; id++)
        whole += nodes[id].parent == CALL_TREE_ROOT ? (double)nodes[id].total.weight : 0;
    double scale = (PICTURE_WIDTH - 2 * MARGIN) / MAXIMUM(whole, 1);
    AUTO_FREE double *next_left = calloc(rows + 2, sizeof *next_left);
    TRY_ALLOC(next_left);
    next_left[1] = MARGIN;
    size_t depth = 0;
    for (uint32_t id = CALL_TREE_ROOT; (id = call_tree_next(picture->tree, id, &depth)) != NO_ID;) {
        struct box box = {next_left[depth], (double)nodes[id].total.weight * scale, depth};
        next_left[depth] += box.width;
        next_left[depth + 1] = box.left;
        TRY(draw_box(picture, &nodes[id], box, out));
    }
    fputs("</svg>\n", out);
    return NULL;
}
