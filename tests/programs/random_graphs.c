/* For each seed from `first`, `count` in all: builds a random graph, and then edits, updates and
 * launches it at random, with calls that the driver refuses among them. Prints every return code
 * and a hash of all memory, none of which depends on the order in which unordered nodes run. */
#include <stdint.h>

#include "random_graphs.h"

static CUgraphExec exec;
static struct built original;
static CUstream streams[2];

static void note(const char *what, CUresult result)
{
    printf(" %s=%d", what, result);
}

static void print_state(void)
{
    static unsigned words[ARENA_BYTES / sizeof(unsigned)];
    uint64_t hash = 0;

    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(words, arena, sizeof words));
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = (hash ^ words[i] ^ (uint64_t)host_words[i] << 32) * 0x100000001b3;
    printf(" %016llx", (unsigned long long)hash);
}

static void launch(void)
{
    for (unsigned n = 1 + draw(2); n > 0; n--)
        note("launch", cuGraphLaunch(exec, streams[draw(2)]));
    print_state();
}

static void update(void)
{
    CUgraphExecUpdateResultInfo info = {0};
    struct built other = build_graph(TOP, draw(2), BANK_OWN);
    CUgraphNode spare;

    if (draw(8) == 0)
        CHECK(cuGraphAddEmptyNode(&spare, other.graph, NULL, 0));
    note("update", cuGraphExecUpdate(exec, other.graph, &info));
    printf("/%d", info.result);
    CHECK(cuGraphDestroy(other.graph));
}

/* Now and then with the parameters of another type of node. */
static void set_node(unsigned node)
{
    struct node_params params;
    unsigned like = draw(10) ? node : draw(shape.count);
    CUgraphNode handle = original.nodes[node];

    if (shape.nodes[like].kind == KIND_CONDITIONAL ||
        (like != node && node_type(like) == node_type(node)))
        return;
    describe_node(like, BANK_SETTER, &params);
    note("set", draw(2) ? cuGraphExecNodeSetParams(exec, handle, &params.general)
                        : set_by_type(exec, handle, &params.general));
    release_params(&params);
}

/* Kernels carry this pointer and never use it. */
static void move_ghost(void)
{
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFree(ghost));
    launch();
    ghost = new_floats(COUNT, 0);
}

static void act(void)
{
    unsigned node = draw(shape.count);
    unsigned choice = draw(20);

    if (choice < 7)
        launch();
    else if (choice < 10)
        update();
    else if (choice < 16)
        set_node(node);
    else if (choice < 19)
        note("enable", cuGraphNodeSetEnabled(exec, original.nodes[node], draw(2)));
    else
        move_ghost();
}

static void run_seed(unsigned seed)
{
    printf("seed %u:", seed);
    make_shape(seed);
    original = build_graph(TOP, false, BANK_OWN);
    CUresult result = cuGraphInstantiateWithFlags(&exec, original.graph, 0);

    note("instantiate", result);
    for (int i = 0; result == CUDA_SUCCESS && i < 24; i++)
        act();
    if (result == CUDA_SUCCESS) {
        launch();
        note("destroy", cuGraphExecDestroy(exec));
    }
    CHECK(cuGraphDestroy(original.graph));
    putchar('\n');
}

int main(int argc, char **argv)
{
    (void)argc;
    start_cuda();
    streams[0] = stream;
    streams[1] = new_stream();
    make_resources();
    for (unsigned i = 0; i < option(argv, "count", 1); i++)
        run_seed(option(argv, "first", 0) + i);
    return 0;
}
