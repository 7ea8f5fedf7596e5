#include "output/report/chains.h"

#include "output/summary.h"

#include <inttypes.h>
#include <stdio.h>

#define MARGIN "          "
#define INDENT "    "

/* A frame as it reads in a chain. It has no padding, so chains can be interned. */
struct chain_frame {
    uint32_t text;
    uint16_t is_inlined, is_inferred;
};

struct chain {
    uint32_t number;
    uint64_t weight, samples;
};

struct chains {
    const struct rows *rows;
    struct pen *pen;
    bool is_folded;
    struct interner links; /* by the number of a chain */
    ARRAY(struct chain) list;
    ARRAY(struct chain_frame) draft;
};

static void add_chain(struct chains *chains, const struct occurrence *occurrence)
{
    const struct rows *rows = chains->rows;
    const struct call_path *path = &rows->paths.list.items[occurrence->path];
    chains->draft.count = 0;
    for (uint32_t position = graph_starts_at_root(rows->options) ? 1 : occurrence->position; position;
         position = rows_next_position(rows, path, position)) {
        const struct report_frame *frame = rows_frame(rows, path, position);
        array_push(&chains->draft,
                   (struct chain_frame){frame->graph_text, frame->is_inlined && !chains->is_folded,
                                        frame->is_inferred && !chains->is_folded});
    }
    const uint32_t number =
        intern(&chains->links, chains->draft.items, chains->draft.count * sizeof(struct chain_frame));
    array_extend(&chains->list, (size_t)number + 1);
    struct chain *chain = &chains->list.items[number];
    *chain = (struct chain){number, add_weights(chain->weight, path->weight), chain->samples + path->samples};
}

static int compare_chains(const void *first, const void *second)
{
    const struct chain *a = first, *b = second;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->number, b->number);
}

static void write_value(const struct chains *chains, const struct chain *chain)
{
    const enum chain_value value = chains->rows->options->chain_value;
    char text[32];
    if (value == VALUE_PERCENT)
        snprintf(text, sizeof text, "%.2f%%", percent_of(chain->weight, chains->rows->totals.items[0]));
    else
        snprintf(text, sizeof text, "%" PRIu64, value == VALUE_COUNT ? chain->samples : chain->weight);
    pen_write(chains->pen, INK_PLAIN, text);
}

static void write_flat(const struct chains *chains, const struct chain *chain,
                       const struct chain_frame *links, size_t count)
{
    struct pen *pen = chains->pen;
    pen_write(pen, INK_PLAIN, MARGIN);
    write_value(chains, chain);
    pen_end_line(pen);
    for (size_t i = 0; i < count; i++) {
        pen_write(pen, INK_PLAIN, MARGIN INDENT);
        pen_write(pen, INK_PLAIN, labels_text(&chains->rows->labels, links[i].text));
        pen_write(pen, INK_FAINT, links[i].is_inlined ? " (inlined)" : "");
        pen_write(pen, INK_FAINT, links[i].is_inferred ? " (inferred)" : "");
        pen_end_line(pen);
    }
}

/* It has no margin: scripts tell it from a row by that. */
static void write_folded(const struct chains *chains, const struct chain *chain,
                         const struct chain_frame *links, size_t count)
{
    struct buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append_char(&line, i ? ';' : ' ');
        for (const char *at = labels_text(&chains->rows->labels, links[i].text); *at; at++)
            buffer_append_char(&line, (char)(*at == ';' ? ':' : *at));
    }
    write_value(chains, chain);
    pen_write(chains->pen, INK_PLAIN, buffer_string(&line));
    pen_end_line(chains->pen);
    buffer_deinit(&line);
}

bool chains_write(const struct rows *rows, const struct report_row *row, struct pen *pen)
{
    const struct report_options *options = rows->options;
    struct chains chains = {.rows = rows, .pen = pen, .is_folded = options->form == FORM_FOLDED};
    array_for_each (occurrence, &row->occurrences)
        add_chain(&chains, occurrence);
    array_sort(&chains.list, compare_chains);
    size_t written = 0;
    array_for_each (chain, &chains.list) {
        if (written == options->most_branches ||
            percent_of(chain->weight, rows->totals.items[0]) < options->graph_limit)
            break;
        const size_t count = chains.links.keys.items[chain->number].size / sizeof(struct chain_frame);
        (chains.is_folded ? write_folded : write_flat)(&chains, chain, interned(&chains.links, chain->number),
                                                       count);
        written++;
    }
    interner_deinit(&chains.links);
    array_deinit(&chains.list);
    array_deinit(&chains.draft);
    return written > 0;
}
