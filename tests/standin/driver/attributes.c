#include "attributes.h"

#include "object.h"
#include "support.h"

#define FIELD(name)                                                                                \
    {                                                                                              \
        offsetof(struct kernel_attributes, name), sizeof((struct kernel_attributes){0}.name)       \
    }

/* Each field is laid out as its member of CUlaunchAttributeValue is. */
static const struct {
    size_t offset;
    size_t size;
} fields[CU_LAUNCH_ATTRIBUTE_MAX] = {
    [CU_LAUNCH_ATTRIBUTE_COOPERATIVE] = FIELD(cooperative),
    [CU_LAUNCH_ATTRIBUTE_PRIORITY] = FIELD(priority),
    [CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION] = FIELD(cluster),
    [CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE] = FIELD(device_update),
    [CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW] = FIELD(access_window),
    [CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE] = FIELD(cluster_policy),
    [CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP] = FIELD(domain_map),
    [CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN] = FIELD(domain),
    [CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION] = FIELD(preferred_cluster),
    [CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = FIELD(shared_carveout),
    [CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING] = FIELD(favours_links),
};

static bool is_kept(CUlaunchAttributeID id)
{
    return id < COUNT_OF(fields) && fields[id].size;
}

/* A node can opt in, and never out. */
static CUresult set_device_update(struct kernel_attributes *attributes,
                                  CUlaunchAttributeValue *value)
{
    int wanted = value->deviceUpdatableKernelNode.deviceUpdatable;

    if (wanted < attributes->device_update.enabled || wanted > 1)
        return CUDA_ERROR_INVALID_VALUE;
    if (!wanted)
        return CUDA_SUCCESS;
    if (!attributes->device_update.enabled)
        attributes->device_update.handle = as_pointer(object_next_id());
    attributes->device_update.enabled = 1;
    value->deviceUpdatableKernelNode.devNode = attributes->device_update.handle;
    return CUDA_SUCCESS;
}

CUresult attribute_set(struct kernel_attributes *attributes, CUlaunchAttributeID id,
                       const CUlaunchAttributeValue *value)
{
    if (!is_kept(id))
        return CUDA_ERROR_INVALID_VALUE;
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
        return set_device_update(attributes, (CUlaunchAttributeValue *)value);
    memcpy((char *)attributes + fields[id].offset, value, fields[id].size);
    return CUDA_SUCCESS;
}

CUresult attribute_get(const struct kernel_attributes *attributes, CUlaunchAttributeID id,
                       CUlaunchAttributeValue *value)
{
    if (!is_kept(id))
        return CUDA_ERROR_INVALID_VALUE;
    memset(value, 0, sizeof(*value));
    memcpy(value, (const char *)attributes + fields[id].offset, fields[id].size);
    return CUDA_SUCCESS;
}
