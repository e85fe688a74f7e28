"""Profiles one multiplication after other work, and prints the kernels that the profiler saw."""

import torch
from torch.profiler import ProfilerActivity, profile

values = torch.arange(64.0).cuda()
print((values + 1).cpu().sum().item())
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
    doubled = values * 2
    torch.cuda.synchronize()
print(doubled.cpu().sum().item())
for event in profiler.events():
    if event.device_type == torch.autograd.DeviceType.CUDA and "phaseshim" not in event.name:
        print(event.name)
