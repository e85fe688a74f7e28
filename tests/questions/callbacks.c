/* What does CUPTI show of a driver call, and does it serve a second subscriber after the first? */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM

#include "graphs.h"
#include "profiling.h"

struct seen {
    const char *name; /* of the last launch */
    bool is_open;
    bool made_node;
};

static struct seen seen;

static void note(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const CUpti_CallbackData *call = data;

    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        seen.made_node |= seen.is_open && id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
    } else if (strstr(call->functionName, "Launch")) {
        seen.name = call->functionName;
        seen.is_open = call->callbackSite == CUPTI_API_ENTER;
    }
}

static void launch_store(CUstream on, CUdeviceptr values)
{
    struct store store = {.values = values};
    CUDA_KERNEL_NODE_PARAMS kernel = store_params(&store);

    seen = (struct seen){.name = "nothing"};
    CHECK(cuLaunchKernel(kernel.func, 1, 1, 1, 1, 1, 1, 0, on, kernel.kernelParams, NULL));
}

int main(void)
{
    start_cuda();
    CUdeviceptr values = new_floats(1, 0);
    /* As the shim may, it comes when the context is already there. */
    CUpti_SubscriberHandle first = subscribe(note, CUPTI_CB_DOMAIN_DRIVER_API);

    REQUIRE(!CUPTI(cuptiEnableDomain)(1, first, CUPTI_CB_DOMAIN_RESOURCE));
    launch_store(NULL, values);
    answer("a per-thread launch is named", seen.name);
    answer_whether("a direct launch makes a node", seen.made_node);

    begin_capture();
    launch_store(stream, values);
    answer_whether("a captured launch makes its node inside the call", seen.made_node);
    CUgraphExec exec = instantiate(end_capture());

    seen.made_node = false;
    CHECK(cuGraphLaunch(exec, stream));
    answer_whether("a graph's first launch makes a node", seen.made_node);

    REQUIRE(!CUPTI(cuptiUnsubscribe)(first));
    subscribe(note, CUPTI_CB_DOMAIN_DRIVER_API);
    launch_store(stream, values);
    answer_whether("the next subscriber is called", strcmp(seen.name, "nothing") != 0);
    CHECK(cuCtxSynchronize());
    return 0;
}
