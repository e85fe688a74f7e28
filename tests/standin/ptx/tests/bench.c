#include "bench.h"

#include "support.h"

#include <stdlib.h>

enum { MAX_VARIABLES = 16, VARIABLE_BYTES = 256, MAX_MODULES = 64 };

union buffer buffer;
struct ptx_result result;
unsigned managed_variables;

static uint64_t variable_memory[MAX_VARIABLES][VARIABLE_BYTES / sizeof(uint64_t)];
static struct ptx_span spans[1 + MAX_VARIABLES] = {{BUFFER_ADDRESS, sizeof buffer, &buffer}};
static size_t span_count = 1;

static bool find_span(void *owner, uint64_t address, struct ptx_span *out)
{
    (void)owner;
    for (size_t i = 0; i < span_count; i++) {
        if (address - spans[i].base < spans[i].size) {
            *out = spans[i];
            return true;
        }
    }
    return false;
}

static bool allocate_global(void *owner, uint64_t size, bool managed, struct ptx_span *out)
{
    (void)owner;
    managed_variables += managed;
    if (span_count == COUNT(spans) || size > VARIABLE_BYTES)
        return false;
    *out = (struct ptx_span){BUFFER_ADDRESS + (span_count << 20), size,
                             variable_memory[span_count - 1]};
    spans[span_count++] = *out;
    return true;
}

struct ptx_device device = {
    .sm = 120, .max_isa = 90, .find_span = find_span, .allocate_global = allocate_global};

struct ptx_module *open_module(const void *image)
{
    static struct ptx_module *modules[MAX_MODULES];
    static size_t count;

    cr_assert_lt(count, MAX_MODULES);
    cr_assert_eq(ptx_module_open(image, false, &device, &modules[count]), PTX_OK);
    return modules[count++];
}

enum ptx_status run_trial(struct trial trial)
{
    const uint64_t address = BUFFER_ADDRESS;
    struct ptx_launch launch = {
        .grid = {trial.blocks ? trial.blocks : 1, 1, 1},
        .block = {trial.threads ? trial.threads : 1, 1, 1},
        .dynamic_shared_bytes = trial.dynamic_shared_bytes,
        .params = &address,
        .seed = trial.seed,
        .atomics_seed = trial.atomics_seed,
    };
    struct ptx_kernel *kernel;
    struct text text = {0};

    text_append(&text,
                PTX_HEADER
                "%s\n.visible .entry trial(.param .u64 buffer) {\n"
                ".reg .pred %%p<8>; .reg .b16 %%h<8>; .reg .b32 %%r<8>, %%thread, %%block;"
                ".reg .b64 %%d<8>, %%buffer, %%mine;"
                "ld.param.u64 %%buffer, [buffer];"
                "mov.u32 %%thread, %%tid.x; mov.u32 %%block, %%ctaid.x;"
                "mad.wide.u32 %%mine, %%thread, 4, %%buffer;\n%s\nret;\n}\n",
                trial.declarations ? trial.declarations : "", trial.body);

    enum ptx_status status = ptx_module_kernel(open_module(text.characters), "trial", &kernel);
    free(text.characters);
    return status == PTX_OK ? ptx_kernel_run(kernel, &launch, &result) : status;
}
