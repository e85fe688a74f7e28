/* A program that profiles itself: it launches one kernel before it asks for CUPTI and one after,
 * and prints what CUPTI told it. With "first", it asks before any other CUDA call; with "activity",
 * it takes records and no subscriber. Unless it is built with LINKED, it finds CUPTI by dlsym. */
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <dlfcn.h>

#include "support.h"

#ifdef LINKED
#define CUPTI(name) name
#else
#define CUPTI(name) ((__typeof__(name) *)dlsym(library, #name))
static void *library;
#endif

enum { BUFFER_BYTES = 1 << 16, SKIPPED = 77 };

static uint8_t *lent;
static unsigned launches;
static unsigned records;

static void count_launch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void *data)
{
    (void)unused, (void)domain, (void)id;
    launches += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_EXIT;
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = lent = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void count_records(CUcontext unused, uint32_t id, uint8_t *buffer, size_t size, size_t valid)
{
    (void)unused, (void)id, (void)size;
    REQUIRE(buffer == lent);
    for (CUpti_Activity *record = NULL;
         CUPTI(cuptiActivityGetNextRecord)(buffer, valid, &record) == CUPTI_SUCCESS;)
        records += strcmp(((CUpti_ActivityKernel5 *)record)->name, SCALE) == 0;
}

static void start_profiling(bool subscribes)
{
    CUpti_SubscriberHandle subscriber;

    if (subscribes) {
        REQUIRE(!CUPTI(cuptiSubscribe)(&subscriber, count_launch, NULL));
        REQUIRE(!CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                            CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel));
    }
    REQUIRE(!CUPTI(cuptiActivityRegisterCallbacks)(lend, count_records));
    REQUIRE(!CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

int main(int argc, char **argv)
{
    (void)argc;
#ifndef LINKED
    library = dlopen("libcupti.so.13", RTLD_NOW);
    if (!library)
        return SKIPPED;
#endif
    if (has_word(argv, "first"))
        start_profiling(true);
    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 1);

    increment(stream, values, COUNT, 0);
    CHECK(cuCtxSynchronize());
    if (!has_word(argv, "first"))
        start_profiling(!has_word(argv, "activity"));
    CHECK(cuLaunchCooperativeKernel(find_kernel(SCALE), blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0,
                                    stream,
                                    (void *[]){&values, &values, &(float){2}, &(unsigned){COUNT}}));
    print_device(values, BYTES);
    REQUIRE(!CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    printf("%u launches, %u records\n", launches, records);
    return 0;
}
