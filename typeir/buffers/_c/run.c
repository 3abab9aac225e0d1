/* Runs the stages of a plan over whole buffers. */
#include "run.h"

#include "exact.h"
#include "float_environment.h"

/* Elements that pass through the stages together, while they are in the nearest cache. */
#define BLOCK 512
#define MAX_ELEMENT_SIZE 16

typedef struct {
    _Alignas(CACHE_LINE) char bytes[BLOCK * MAX_ELEMENT_SIZE];
} Block;

static bool is_stochastic(const Plan *plan) { return plan->conversion.rounding == STOCHASTIC; }

/* A word for each value of `count` elements. The parts of a complex one share theirs. */
static const char *words_for(const Plan *plan, Random random, size_t count, Block *room)
{
    if (plan->from_parts == 2) {
        for (size_t i = 0; i < 2 * count; i++)
            store(room->bytes, i, 4, random_word(random, i / 2));
    } else if (random.words) {
        return random.words;
    } else {
        const Stage generator = {.job = GENERATE_RANDOM};
        plan->set->any_job(&generator, (char *)&random.seed, room->bytes, count / GROUP, false);
    }
    return room->bytes;
}

/* Take whole groups through every stage: at most a block, if anything is kept between them. */
static void run_stages(const Plan *plan, const char *source, char *out, size_t count, bool streams,
                       Random random)
{
    Block between[2], words;
    Stage with_words;
    for (int index = 0; index < plan->stage_count; index++) {
        const Stage *stage = &plan->stages[index];
        if (is_stochastic(plan) && takes_words(stage->job)) {
            with_words = *stage, stage = &with_words;
            with_words.words = words_for(plan, random, count, &words);
        }
        const bool is_last = index == plan->stage_count - 1;
        char *results = is_last ? out : between[index % 2].bytes;
        stage->loop(stage, source, results, count / GROUP * stage->parts, is_last && streams);
        source = results;
    }
}

/* Convert less than a group, through padded copies. */
static void run_padded(const Plan *plan, const char *source, char *out, size_t count, Random random)
{
    uint32_t words[GROUP] = {0};
    if (random.words)
        random.words = memcpy(words, random.words, count * sizeof *words);
    Block padded, results;
    memset(padded.bytes, 0, GROUP * source_element_size(plan));
    memcpy(padded.bytes, source, count * source_element_size(plan));
    run_stages(plan, padded.bytes, results.bytes, GROUP, false, random);
    memcpy(out, results.bytes, count * out_element_size(plan));
}

static void run_groups(const Plan *plan, const char *source, char *out, size_t count, bool streams,
                       Random random)
{
    const size_t from_size = source_element_size(plan), to_size = out_element_size(plan);
    const bool makes_words = is_stochastic(plan) && (!random.words || plan->from_parts == 2);
    const size_t step = plan->stage_count == 1 && !makes_words ? count : BLOCK;
    for (size_t done = 0; done < count; done += step) {
        const size_t length = MIN(count - done, step);
        run_stages(plan, source + done * from_size, out + done * to_size, length, streams,
                   random_from(random, done));
    }
#ifdef __x86_64__
    if (streams)
        _mm_sfence(); /* Streamed stores are not ordered without it. */
#endif
}

static void run_blocks(const Plan *plan, const char *source, char *out, size_t count, Random random)
{
    if (count < GROUP) {
        run_padded(plan, source, out, count, random);
        return;
    }
    /* The body starts at an aligned address, since a store across two cache lines costs double.
     * What is left at each end is done as a whole group, which overlaps the body. */
    const size_t from_size = source_element_size(plan), to_size = out_element_size(plan);
    const size_t head = -(uintptr_t)out % CACHE_LINE / to_size, last = count - GROUP;
    const size_t body = (count - head) / GROUP * GROUP;
    const bool streams = (uintptr_t)out % to_size == 0 && count * from_size >= STREAMING_SOURCE;
    if (head)
        run_stages(plan, source, out, GROUP, false, random);
    run_groups(plan, source + head * from_size, out + head * to_size, body, streams,
               random_from(random, head));
    if (head + body < count)
        run_stages(plan, source + last * from_size, out + last * to_size, GROUP, false,
                   random_from(random, last));
}

void run_plan_with_random(const Plan *plan, const char *source, char *out, size_t count,
                          Random random)
{
    const FloatEnvironment callers = enter_default_environment();
    run_blocks(plan, source, out, count, random);
    restore_environment(callers);
}

void run_comparison(const Plan *value_reader, const char *values, const Plan *result_reader,
                    const char *results, size_t count, Totals *totals)
{
    const FloatEnvironment callers = enter_default_environment();
    _Alignas(CACHE_LINE) double rooms[2][CHUNK];
    Stage stage = {.job = COMPARE, .conversion = value_reader->conversion};
    for (size_t start = 0; start < count; start += CHUNK) {
        const size_t length = MIN(count - start, CHUNK); /* Zeros add nothing to any total. */
        const char *reals = read_chunk(value_reader, values, start, length, rooms[0]);
        stage.results = read_chunk(result_reader, results, start, length, rooms[1]);
        value_reader->set->any_job(&stage, reals, (char *)totals, CHUNK / GROUP, false);
    }
    restore_environment(callers);
}

Misfits find_out_of_range(const Plan *plan, const char *source, size_t count, Random random,
                          bool counts_all)
{
    Misfits found = {0, count};
    const int size = plan->conversion.from.size;
    const size_t values = count * plan->from_parts;
    char flags[4096];
    for (size_t start = 0; start < values; start += sizeof flags) {
        size_t length = MIN(values - start, sizeof flags), checked = length / GROUP * GROUP;
        plan->range_check.loop(&plan->range_check, source + start * size, flags, length / GROUP, false);
        memset(flags + checked, true, length - checked);
        for (char *flag = flags; (flag = memchr(flag, true, flags + length - flag)); flag++) {
            const size_t index = start + (flag - flags), element = index / plan->from_parts;
            const uint64_t code = load(source, index, size);
            if (element == found.last
                || !convert_with_random(&plan->conversion, code, random_word(random, element))
                        .out_of_range)
                continue;
            found = (Misfits){found.count + 1, element};
            if (!counts_all)
                return found;
        }
    }
    return found;
}
