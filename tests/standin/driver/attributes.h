/* tests/standin/driver/attributes.h: the attributes that a launch or a kernel node keeps. */
#pragma once

#include <cuda.h>

struct kernel_attributes {
    int cooperative;
    int priority;
    unsigned cluster[3]; /* zeros if there is none */
    struct {
        int enabled;
        CUgraphDeviceNode handle;
    } device_update;
    /* Hints, which change no result. */
    CUaccessPolicyWindow access_window;
    CUclusterSchedulingPolicy cluster_policy;
    CUlaunchMemSyncDomainMap domain_map;
    CUlaunchMemSyncDomain domain;
    unsigned preferred_cluster[3];
    unsigned shared_carveout;
    unsigned favours_links;
};

/* Each refuses an attribute that is not kept. Making a node device-updatable writes its handle to
 * `value`, although the API declares that constant. */
CUresult attribute_set(struct kernel_attributes *attributes, CUlaunchAttributeID id,
                       const CUlaunchAttributeValue *value);
CUresult attribute_get(const struct kernel_attributes *attributes, CUlaunchAttributeID id,
                       CUlaunchAttributeValue *value);
