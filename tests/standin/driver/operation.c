#include "operation.h"

#include "batch.h"
#include "conditional.h"
#include "copy.h"
#include "fill.h"
#include "gate.h"
#include "launch.h"
#include "pool.h"
#include "support.h"

struct operation *operation_create(CUgraphNodeType type, CUcontext context)
{
    struct operation *operation = allocate(sizeof(*operation));

    operation->references = 1;
    operation->type = type;
    operation->context = context;
    return operation;
}

struct operation *operation_retain(struct operation *operation)
{
    operation->references++;
    return operation;
}

void operation_release(struct operation *operation)
{
    if (!operation || --operation->references)
        return;
    if (operation->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        free(operation->kernel.arguments);
        free(operation->kernel.params.kernelParams);
    } else if (operation->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        free(operation->copy.staging);
    } else if (operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
        pool_disown(&operation->pool);
    } else if (operation->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) {
        free(operation->batch.paramArray);
    } else if (operation->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        condition_release(operation->conditional.condition);
    }
    free(operation);
}

static CUresult run_host_function(const CUDA_HOST_NODE_PARAMS *host)
{
    /* The program's exit handlers may already have destroyed what the function uses. */
    if (gate_is_shutting_down())
        return CUDA_SUCCESS;
    pthread_mutex_unlock(&api_lock);
    host->fn(host->userData);
    pthread_mutex_lock(&api_lock);
    return CUDA_SUCCESS;
}

static CUresult run_transfer(const struct operation *operation)
{
    pthread_mutex_unlock(&api_lock);
    bool completed = operation->type == CU_GRAPH_NODE_TYPE_MEMCPY ? copy_run(&operation->copy)
                                                                  : fill_run(&operation->fill);
    pthread_mutex_lock(&api_lock);
    if (completed)
        return CUDA_SUCCESS;
    complain("a queued copy or memset reached memory that was freed or is not yet allocated");
    return CUDA_ERROR_ILLEGAL_ADDRESS;
}

CUresult operation_run(const struct operation *operation, unsigned *progress)
{
    switch (operation->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return launch_run(operation);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return run_transfer(operation);
    case CU_GRAPH_NODE_TYPE_HOST:
        return run_host_function(&operation->host);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        pool_run(operation);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return batch_run(operation, progress);
    default:
        /* The other nodes only order other work. */
        return CUDA_SUCCESS;
    }
}
