#include "report/picture/route.h"

static void add_writer(struct route *route, enum role role, struct writer writer, bool is_eager)
{
    if (writer.op)
        route->stops[route->count++] = (struct stop){
            .role = role,
            .op = writer.op,
            .is_eager = is_eager,
            .uncertain = !writer.seen || writer.contested,
        };
}

struct route route_of(struct runs runs, const struct finding *finding)
{
    const struct inputs *inputs = &finding->inputs;
    const struct path *path = &finding->path;
    bool input_differs = inputs->state == INPUTS_DIFFER && inputs->comparison.wrong;
    struct route route = {0};

    if (input_differs && inputs->eager_writer.op != finding->origin.op)
        add_writer(&route, ROLE_EAGER_WRITER, inputs->eager_writer, true);
    if (finding->origin.op)
        add_writer(&route, ROLE_ORIGIN, finding->origin, finding->origin_is_eager);
    else if (input_differs)
        add_writer(&route, ROLE_ORIGIN, inputs->replay_writer, false);
    route.stops[route.count++] =
        (struct stop){.role = ROLE_VICTIM, .op = finding->replay, .uncertain = finding->uncertain};

    for (uint32_t i = 1; i < path->hop_count; i++) {
        const struct op *eager = &runs.eager->ops[path->hops[i]];
        bool paired = eager->partner != NO_OP;

        route.stops[route.count++] = (struct stop){
            .role = ROLE_READER,
            .op = paired ? &runs.replay->ops[eager->partner] : eager,
            .is_eager = !paired,
            .uncertain = path->last_is_untraced && i + 1 == path->hop_count,
            .left_out = i == MOST_HOPS - LAST_HOPS ? path->left_out : 0,
        };
    }
    return route;
}
