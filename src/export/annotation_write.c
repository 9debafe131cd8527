/* An annotation as text and as JSON. */
#include "base/json.h"
#include "base/text.h"
#include "export/annotation.h"
#include <inttypes.h>

enum {
    LONGEST_INLINED_NAME = 64,
    CONTEXT_INSTRUCTIONS = 3,
    SHORT_BODY = 60
};

#define NOTABLE_PERCENT 0.5
#define HOT_PERCENT 5.0

static double percent_of(struct tally part, struct tally whole)
{
    return 100 * (double)part.weight / (double)MAXIMUM(whole.weight, 1);
}

static void write_share(const struct pevkit_annotation *annotation, struct tally tally, FILE *out)
{
    double percent = percent_of(tally, annotation->own);
    if (tally.samples == 0)
        fprintf(out, "%8s", "");
    else
        fprintf(out,
                annotation->options.color && percent >= HOT_PERCENT ? "\033[31m%7.2f%%\033[0m"
                                                                    : "%7.2f%%",
                percent);
}

static void write_lines(const struct pevkit_annotation *annotation, FILE *out)
{
    const struct annotated_line *previous = NULL;
    vector_for_each(line, &annotation->lines) {
        if (!previous || previous->file != line->file) {
            fputs("\n   Share    Line  ", out);
            text_print(out, *line->file ? line->file : "(no line information)");
            fputc('\n', out);
        } else if (line->text && line->line != previous->line + 1) {
            fprintf(out, "%16s\n", "...");
        }
        write_share(annotation, line->tally, out);
        fprintf(out, " %7" PRIu64 "  ", line->line);
        text_print(out, line->text ? line->text : "");
        fputc('\n', out);
        previous = line;
    }
}

static bool is_shown(const struct pevkit_annotation *annotation, const struct annotated_body *body,
                     size_t index)
{
    if (annotation->options.whole || body->instructions.count <= SHORT_BODY)
        return true;
    size_t end = MINIMUM(index + CONTEXT_INSTRUCTIONS + 1, body->instructions.count);
    for (size_t i = index - MINIMUM(index, CONTEXT_INSTRUCTIONS); i < end; i++)
        if (percent_of(body->instructions.items[i].tally, annotation->own) >= NOTABLE_PERCENT)
            return true;
    return false;
}

static void write_instruction(const struct pevkit_annotation *annotation,
                              const struct annotated_instruction *instruction, FILE *out)
{
    write_share(annotation, instruction->tally, out);
    fprintf(out, " %9" PRIx64 " ", instruction->address);
    fprintf(out, instruction->file ? "%6u  " : "        ", instruction->line);
    text_print(out, instruction->text ? instruction->text : "");
    if (instruction->inlined) {
        fputs("    ; in ", out);
        text_print_within(out, instruction->inlined, LONGEST_INLINED_NAME);
    }
    fputc('\n', out);
}

static void write_gap(const struct pevkit_annotation *annotation, struct tally *tally,
                      size_t *count, FILE *out)
{
    if (*count) {
        write_share(annotation, *tally, out);
        fprintf(out, " %9s %6s  (%zu more)\n", "...", "", *count);
    }
    *tally = (struct tally){0};
    *count = 0;
}

static void write_body(const struct pevkit_annotation *annotation,
                       const struct annotated_body *body, FILE *out)
{
    fputs("\n   Share   Address   Line  ", out);
    text_print(out, body->name);
    fputs(" in ", out);
    text_print(out, module_short_name(body->module->path));
    fputc('\n', out);
    struct tally skipped = {0};
    size_t skipped_count = 0;
    for (size_t i = 0; i < body->instructions.count; i++) {
        if (!is_shown(annotation, body, i)) {
            tally_add(&skipped, body->instructions.items[i].tally);
            skipped_count++;
            continue;
        }
        write_gap(annotation, &skipped, &skipped_count, out);
        write_instruction(annotation, &body->instructions.items[i], out);
    }
    write_gap(annotation, &skipped, &skipped_count, out);
}

static struct pevkit_error *add_body(const struct pevkit_annotation *annotation,
                                     const struct annotated_body *body, json_t *symbols)
{
    json_auto_t *instructions = json_array();
    vector_for_each(instruction, &body->instructions)
        TRY(json_push(instructions,
                      json_pack("{ss so sf so so so so}", "address",
                                text_of_address(instruction->address).text, "samples",
                                json_count(instruction->tally.samples), "percent",
                                percent_of(instruction->tally, annotation->own), "text",
                                json_text(instruction->text), "file", json_text(instruction->file),
                                "line",
                                instruction->file ? json_integer(instruction->line) : json_null(),
                                "inlined", json_text(instruction->inlined))));
    return json_push(symbols,
                     json_pack("{so so so sO}", "name", json_text(body->name), "module",
                               json_text(body->module->path), "samples",
                               json_count(body->tally.samples), "instructions", instructions));
}

static struct pevkit_error *write_json(const struct pevkit_annotation *annotation, FILE *out)
{
    json_auto_t *lines = json_array();
    json_auto_t *symbols = json_array();
    vector_for_each(line, &annotation->lines)
        if (line->tally.samples)
            TRY(json_push(lines, json_pack("{so so so sf so}", "file",
                                           json_text(*line->file ? line->file : NULL), "line",
                                           line->line ? json_count(line->line) : json_null(),
                                           "samples", json_count(line->tally.samples), "percent",
                                           percent_of(line->tally, annotation->own), "text",
                                           json_text(line->text))));
    vector_for_each(body, &annotation->bodies)
        TRY(add_body(annotation, body, symbols));
    return json_print(
        out, json_pack("{so so so sf sO sO}", "function", json_text(annotation->function), "event",
                       json_text(annotation->event), "samples", json_count(annotation->own.samples),
                       "percent", percent_of(annotation->own, annotation->all), "lines", lines,
                       "symbols", symbols));
}

struct pevkit_error *pevkit_annotation_write(struct pevkit_annotation *annotation, FILE *out)
{
    if (annotation->options.json)
        return write_json(annotation, out);
    if (annotation->own.samples == 0)
        return NULL;
    text_print(out, annotation->function);
    fprintf(out, ": %s samples, %.2f%% of ", text_of_count(annotation->own.samples).text,
            percent_of(annotation->own, annotation->all));
    text_print(out, annotation->event);
    fputc('\n', out);
    write_lines(annotation, out);
    size_t small_bodies = 0;
    vector_for_each(body, &annotation->bodies)
        if (annotation->options.whole || percent_of(body->tally, annotation->own) >= HOT_PERCENT ||
            body == annotation->bodies.items)
            write_body(annotation, body, out);
        else
            small_bodies++;
    if (small_bodies)
        fprintf(out, "\n  and %zu more places with under %.0f%% each, which --whole shows\n",
                small_bodies, HOT_PERCENT);
    return NULL;
}
