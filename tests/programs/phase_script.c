/* Runs its arguments as a script, for phase rules to watch.
 *
 *   sai     launches kernels: s is scale, a is add and i is increment
 *   h       a host function that does nothing
 *   x       a launch of scale that the driver refuses
 *   [sa]    captures a graph of those kernels. Graphs are numbered from 1
 *   (sa)    the same, as a child graph
 *   {sa}    the same, in a graph that also allocates
 *   ?sa     the same, in a conditional node
 *   g1      launches graph 1
 *   d1      disables graph 1's only root node
 *   <Rsa>   those kernels inside the NVTX range R, in a graph too; <R and > may also stand alone
 *   A       arms the shim
 *   p       prints the result, which ends a step; or the error, and ends the program at once
 *   w       says "waiting", and waits for standard input to end
 *   WORD*9  does it nine times */
#include <nvtx3/nvToolsExt.h>
#include <phaseshim.h>
#include <unistd.h>

#include "support.h"

enum { MAX_GRAPHS = 8 };

static CUdeviceptr values, ones;
static CUgraph graphs[MAX_GRAPHS];
static CUgraphExec execs[MAX_GRAPHS];
static unsigned graph_count;

static void launch_refused(void)
{
    void *params[] = {&values, &values, &(float){1}, &(unsigned){1}};

    REQUIRE(cuLaunchKernel(find_kernel(SCALE), 1, 1, 1, 1 << 20, 1, 1, 0, stream, params, NULL) ==
            CUDA_ERROR_INVALID_VALUE);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void launch_kernels(const char *letters)
{
    for (; *letters && *letters != '*'; letters++)
        if (*letters == 's')
            scale(stream, values, values, 0.5F, 1);
        else if (*letters == 'a')
            add(stream, values, values, ones, 1);
        else if (*letters == 'i')
            increment(stream, values, 1, 0);
        else if (*letters == 'h')
            CHECK(cuLaunchHostFunc(stream, do_nothing, NULL));
        else if (*letters == 'x')
            launch_refused();
        else if (*letters == '<')
            nvtxRangePushA((char[]){*++letters, '\0'});
        else if (*letters == '>')
            nvtxRangePop();
        else if (*letters == 'A')
            phaseshim_arm();
}

static CUgraph capture_conditional(const char *letters)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CUgraphNode node;
    CUgraph graph;

    params.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){0, CU_GRAPH_COND_TYPE_IF, 1, NULL, context};
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphConditionalHandleCreate(&params.conditional.handle, graph, context, 1,
                                         CU_GRAPH_COND_ASSIGN_DEFAULT));
    CHECK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &params));
    CHECK(cuStreamBeginCaptureToGraph(stream, params.conditional.phGraph_out[0], NULL, NULL, 0,
                                      CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_kernels(letters);
    end_capture();
    return graph;
}

static CUgraph capture(const char *word)
{
    CUdeviceptr scratch = 0;
    CUgraphNode node;
    CUgraph parent;

    if (*word == '?')
        return capture_conditional(word);
    begin_capture();
    if (*word == '{')
        CHECK(cuMemAllocAsync(&scratch, BYTES, stream));
    launch_kernels(word);
    if (scratch)
        CHECK(cuMemFreeAsync(scratch, stream));
    CUgraph graph = end_capture();

    if (*word != '(')
        return graph;
    CHECK(cuGraphCreate(&parent, 0));
    CHECK(cuGraphAddChildGraphNode(&node, parent, NULL, 0, graph));
    CHECK(cuGraphDestroy(graph));
    return parent;
}

static void print_result(void)
{
    CUresult result = cuStreamSynchronize(stream);

    if (result == CUDA_SUCCESS) {
        print_device(values, sizeof(float));
        return;
    }
    printf("error %d\n", result);
    fflush(stdout);
    _exit(3);
}

static void run(const char *word)
{
    unsigned graph = (unsigned)(word[1] - '1') % MAX_GRAPHS;
    CUgraphNode root;

    if (strchr("[({?", *word)) {
        REQUIRE(graph_count < MAX_GRAPHS);
        graphs[graph_count] = capture(word);
        CHECK(cuGraphInstantiateWithFlags(&execs[graph_count], graphs[graph_count], 0));
        graph_count++;
    } else if (*word == 'g') {
        CHECK(cuGraphLaunch(execs[graph], stream));
    } else if (*word == 'd') {
        CHECK(cuGraphGetRootNodes(graphs[graph], &root, &(size_t){1}));
        CHECK(cuGraphNodeSetEnabled(execs[graph], root, 0));
    } else if (*word == 'p') {
        print_result();
    } else if (*word == 'w') {
        puts("waiting");
        fflush(stdout);
        while (getchar() != EOF)
            continue;
    } else {
        launch_kernels(word);
    }
}

int main(int argc, char **argv)
{
    start_cuda();
    values = new_floats(1, 0);
    ones = new_floats(1, 1);
    for (int i = 1; i < argc; i++) {
        const char *times = strchr(argv[i], '*');

        for (long n = times ? strtol(times + 1, NULL, 10) : 1; n > 0; n--)
            run(argv[i]);
    }
    return 0;
}
