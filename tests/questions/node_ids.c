/* Which ids do the records of a replay give its nodes, and whose buffers get them once a second
 * client has registered its own? */
#include <cupti_activity.h>

#include "graphs.h"
#include "profiling.h"

enum { BUFFER_BYTES = 1 << 16, MOST_CLONES = 16 };

static struct {
    uint64_t id;
    uint64_t original;
} clones[MOST_CLONES];
static unsigned clone_count;
static uint64_t recorded_id;
static bool prefix_fits;
static unsigned records[2];

static uint64_t id_of(CUgraphNode node)
{
    uint64_t id;

    REQUIRE(CUPTI(cuptiGetGraphNodeId)(node, &id) == CUPTI_SUCCESS);
    return id;
}

static void note_clone(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void *data)
{
    (void)unused, (void)domain;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED && clone_count < MOST_CLONES) {
        const CUpti_GraphData *graph = ((const CUpti_ResourceData *)data)->resourceDescriptor;

        clones[clone_count].id = id_of(graph->node);
        clones[clone_count++].original = id_of(graph->originalNode);
    }
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static unsigned read_records(uint8_t *buffer, size_t valid)
{
    unsigned count = 0;

    for (CUpti_Activity *record = NULL;
         CUPTI(cuptiActivityGetNextRecord)(buffer, valid, &record) == CUPTI_SUCCESS; count++) {
        const CUpti_ActivityKernel5 *kernel = (const CUpti_ActivityKernel5 *)record;

        recorded_id = kernel->graphNodeId;
        prefix_fits = kernel->gridX == 1 && kernel->blockX == 1 && strstr(kernel->name, "put");
    }
    free(buffer);
    return count;
}

static void first_client(CUcontext unused, uint32_t id, uint8_t *buffer, size_t size, size_t valid)
{
    (void)unused, (void)id, (void)size;
    records[0] += read_records(buffer, valid);
}

static void second_client(CUcontext unused, uint32_t id, uint8_t *buffer, size_t size, size_t valid)
{
    (void)unused, (void)id, (void)size;
    records[1] += read_records(buffer, valid);
}

static void ask(const char *question, CUgraphExec exec, CUdeviceptr values, CUgraphNode node)
{
    const char *relation = "unrelated";

    stored_by(exec, values, 0);
    REQUIRE(!CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    for (unsigned i = 0; i < clone_count; i++)
        if (clones[i].id == recorded_id && clones[i].original == id_of(node))
            relation = "a reported clone";
    answer(question, recorded_id == id_of(node) ? "the node itself" : relation);
}

int main(void)
{
    CUgraph clone;
    CUgraphNode copy;
    CUgraphExecUpdateResultInfo info;

    subscribe(note_clone, CUPTI_CB_DOMAIN_RESOURCE);
    REQUIRE(!CUPTI(cuptiActivityRegisterCallbacks)(lend, first_client));
    REQUIRE(!CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    start_cuda();
    CUdeviceptr values = new_floats(1, 0);
    CUgraph graph = new_graph();
    CUgraphNode node = add_store(graph, NULL, 0, values, 0, 1);

    CHECK(cuGraphClone(&clone, graph));
    CHECK(cuGraphNodeFindInClone(&copy, node, clone));
    answer_whether("cuGraphClone is reported", clone_count == 1 && clones[0].id == id_of(copy));
    CUgraphExec exec = exec_of(clone);

    ask("a record names", exec, values, copy);
    answer_whether("records start as version 5 does", prefix_fits);
    CHECK(cuGraphExecUpdate(exec, graph, &info));
    ask("after an update, of the first node", exec, values, copy);
    answer_with_code("a second registration",
                     (CUresult)CUPTI(cuptiActivityRegisterCallbacks)(lend, second_client));
    ask("after that", exec, values, copy);
    answer_whether("it takes the records over", records[0] == 2 && records[1] == 1);
    return 0;
}
