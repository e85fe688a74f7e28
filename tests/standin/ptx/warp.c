/* Shuffles, votes and the other operations of a warp. */
#include "execution.h"

enum { LANE_MASK = PTX_WARP_SIZE - 1 };

static void shuffle(struct ptx_thread *lanes, uint32_t group)
{
    for (uint32_t rest = group; rest;) {
        int lane = (int)take_lowest_lane(&rest);
        struct ptx_request *request = &lanes[lane].request;
        int selector = (int)(request->selector & LANE_MASK);
        int segment = (int)(request->clamp >> 8 & LANE_MASK);
        int bound = (lane & segment) | ((int)(request->clamp & LANE_MASK) & ~segment);
        int source;

        if (request->operation == PTX_SHUFFLE_UP)
            source = lane - selector;
        else if (request->operation == PTX_SHUFFLE_DOWN)
            source = lane + selector;
        else if (request->operation == PTX_SHUFFLE_BUTTERFLY)
            source = lane ^ selector;
        else
            source = (lane & segment) | (selector & ~segment);

        request->predicate =
            request->operation == PTX_SHUFFLE_UP ? source >= bound : source <= bound;
        if (!request->predicate)
            source = lane;
        /* What a lane outside the group supplies is undefined. */
        request->result =
            group >> source & 1 ? (uint32_t)lanes[source].request.value : JUNK_BYTE * 0x01010101U;
    }
}

static uint32_t lanes_holding(const struct ptx_thread *lanes, uint32_t group, int64_t value)
{
    uint32_t found = 0;

    for (uint32_t rest = group; rest;) {
        unsigned lane = take_lowest_lane(&rest);

        found |= (uint32_t)(lanes[lane].request.value == value) << lane;
    }
    return found;
}

static int64_t combine(enum ptx_collective operation, int64_t a, int64_t b)
{
    switch (operation) {
    case PTX_SUM:
        return a + b;
    case PTX_MINIMUM:
        return a < b ? a : b;
    case PTX_MAXIMUM:
        return a > b ? a : b;
    case PTX_ALL:
    case PTX_AND:
        return a & b;
    case PTX_XOR:
        return a ^ b;
    default:
        return a | b;
    }
}

static uint32_t common_result(const struct ptx_thread *lanes, uint32_t group)
{
    uint32_t rest = group;
    const struct ptx_request *first = &lanes[take_lowest_lane(&rest)].request;
    int64_t total = first->value;

    switch (first->operation) {
    case PTX_SYNC:
    case PTX_ACTIVE_MASK:
        return group;
    case PTX_BALLOT:
        return lanes_holding(lanes, group, 1);
    case PTX_UNIFORM:
    case PTX_MATCH_ALL:
        return lanes_holding(lanes, group, first->value) == group ? group : 0;
    default:
        while (rest)
            total = combine(first->operation, total, lanes[take_lowest_lane(&rest)].request.value);
        return (uint32_t)total;
    }
}

static void answer(struct ptx_thread *lanes, uint32_t group, enum ptx_collective operation)
{
    if (operation >= PTX_SHUFFLE_UP && operation <= PTX_SHUFFLE_INDEX) {
        shuffle(lanes, group);
        return;
    }
    if (operation >= PTX_MATRIX_PRODUCT) {
        matrix_answer(lanes, group, operation);
        return;
    }

    uint32_t result = common_result(lanes, group);
    for (uint32_t rest = group; rest;) {
        struct ptx_request *request = &lanes[take_lowest_lane(&rest)].request;

        request->result =
            operation == PTX_MATCH_ANY ? lanes_holding(lanes, group, request->value) : result;
        request->predicate = result != 0;
    }
}

/* The waiting lanes whose request pairs with `first`. */
static uint32_t find_group(const struct ptx_thread *lanes, uint32_t waiting,
                           const struct ptx_request *first)
{
    bool by_site = first->operation == PTX_ACTIVE_MASK;
    uint32_t group = 0;

    while (waiting) {
        unsigned lane = take_lowest_lane(&waiting);
        const struct ptx_request *request = &lanes[lane].request;

        if (request->operation == first->operation &&
            (by_site ? request->selector == first->selector : request->members == first->members))
            group |= 1U << lane;
    }
    return group;
}

uint32_t warp_resolve(struct ptx_thread *lanes, uint32_t waiting, uint32_t live)
{
    uint32_t released = 0;
    uint32_t asking_who_is_active = 0;

    while (waiting) {
        const struct ptx_request *first = &lanes[__builtin_ctz(waiting)].request;
        uint32_t group = find_group(lanes, waiting, first);

        waiting &= ~group;
        if (first->operation == PTX_ACTIVE_MASK) {
            asking_who_is_active = group;
        } else if (group & ~first->members) {
            execution_fault(&lanes[__builtin_ctz(group & ~first->members)], PTX_TRAP,
                            "a warp operation with mask %#x, which omits its own lane",
                            first->members);
        } else if (group == (first->members & live)) {
            answer(lanes, group, first->operation);
            released |= group;
        }
    }
    /* Answered last, so that lanes which are on their way can join. */
    if (!released && asking_who_is_active) {
        answer(lanes, asking_who_is_active, PTX_ACTIVE_MASK);
        return asking_who_is_active;
    }
    return released;
}
