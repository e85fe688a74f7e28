"""Bug: a reload assigns new parameters, and the graph serves the old ones. Inputs never change."""

import torch

from common import FIXED, graphed, show, weight

torch.set_grad_enabled(False)
head = torch.nn.Sequential(torch.nn.Linear(32, 12, bias=False), torch.nn.PReLU(12)).half().cuda()
prompt = weight(4, 32, torch.float16)
forward = graphed(lambda: torch.sigmoid(head(torch.tanh(prompt))))
for step in range(5):
    if step == 2:
        rollback = head.state_dict()
        checkpoint = {name: torch.randn(old.shape).half().cuda() for name, old in rollback.items()}
        head.load_state_dict(checkpoint, assign=not FIXED)
    show(forward())
