#include "kernel.h"

#include "execution.h"
#include "services.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Most kernels are long and run for microseconds, so optimising them would cost far more than it
 * saves. One is optimised when it has run for a fair part of the time that this would take. */
enum { PATIENCE_NANOSECONDS = 10 * 1000 * 1000, PATIENCE_NANOSECONDS_PER_INSTRUCTION = 50 * 1000 };

static bool deserves_optimising(const struct ptx_kernel *kernel)
{
    return kernel->nanoseconds_in_quick_build >
           PATIENCE_NANOSECONDS +
               kernel->translation.instruction_count * PATIENCE_NANOSECONDS_PER_INSTRUCTION;
}

static void ensure_built(struct ptx_kernel *kernel)
{
    const char *source = kernel->translation.source;

    if (kernel->optimised.program || (kernel->quick.program && !deserves_optimising(kernel)))
        return;
    if (compiler_find(source, COMPILE_OPTIMISED, &kernel->optimised))
        return;
    if (kernel->quick.program)
        compiler_build(source, COMPILE_OPTIMISED, &kernel->optimised);
    else if (!compiler_find(source, COMPILE_QUICKLY, &kernel->quick))
        compiler_build(source, COMPILE_QUICKLY, &kernel->quick);
}

/* The quick build stays loaded, since another thread may be running it. */
static const struct compiled *best_build(struct ptx_kernel *kernel)
{
    pthread_mutex_lock(&kernel->lock);
    ensure_built(kernel);

    const struct compiled *best = kernel->optimised.program ? &kernel->optimised : &kernel->quick;
    pthread_mutex_unlock(&kernel->lock);
    return best;
}

void kernel_release(struct ptx_kernel *kernel)
{
    if (kernel->quick.library)
        dlclose(kernel->quick.library);
    if (kernel->optimised.library)
        dlclose(kernel->optimised.library);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel->translation.source);
}

const struct ptx_signature *ptx_kernel_signature(const struct ptx_kernel *kernel)
{
    return &kernel->translation.signature;
}

static struct ptx_grid describe_grid(const struct ptx_kernel *kernel,
                                     const struct ptx_launch *launch)
{
    const struct translation *translation = &kernel->translation;

    return (struct ptx_grid){
        .block_count = {launch->grid[0], launch->grid[1], launch->grid[2]},
        .block_size = {launch->block[0], launch->block[1], launch->block[2]},
        .param_bytes = translation->signature.param_bytes,
        .shared_bytes = translation->dynamic_shared_start + launch->dynamic_shared_bytes,
        .dynamic_shared_bytes = launch->dynamic_shared_bytes,
        .local_bytes = translation->local_bytes,
        .params = launch->params,
        .variables = kernel->variable_addresses,
    };
}

enum ptx_status ptx_kernel_run(struct ptx_kernel *kernel, const struct ptx_launch *launch,
                               struct ptx_result *result)
{
    const struct compiled *build = best_build(kernel);
    uint64_t shuffle = kernel->translation.has_atomics ? launch->atomics_seed : 0;
    uint64_t seed = shuffle ? shuffle : launch->seed;
    struct execution execution = {
        .grid = describe_grid(kernel, launch),
        .program = build->program,
        .device = kernel->device,
        .kernel_name = kernel->translation.signature.name,
        .launch = launch,
        .result = result,
        .thread_shuffle = shuffle,
    };

    result->message[0] = '\0';
    if (build == &kernel->optimised)
        return execution_run(&execution, seed);

    uint64_t start = ptx_services.nanoseconds();
    enum ptx_status status = execution_run(&execution, seed);
    kernel->nanoseconds_in_quick_build += ptx_services.nanoseconds() - start;
    return status;
}
