"""Graph after graph, each with a hazard or a harmless likeness of one. The values are right."""

import torch

torch.manual_seed(0)
x, weight = torch.randn(4, 32).cuda(), torch.randn(32, 32).cuda()
graphs = []


def play(work, before_replay=lambda: None):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.current_stream().wait_stream(side)
    graphs.append(torch.cuda.CUDAGraph())
    with torch.cuda.graph(graphs[-1]):
        result = work()
    before_replay()
    for _ in range(2):
        graphs[-1].replay()
        print(result.cpu().flatten()[0].item())


def backward_pass():
    """Frees blocks of the pool that another thread allocated."""
    leaf = weight.detach().requires_grad_()
    return torch.autograd.grad(torch.tanh(torch.tanh(x @ leaf)).sum(), leaf)[0]


play(backward_pass)

hidden = torch.arange(32).cuda() > 20
play(lambda: x.masked_fill(hidden, float("-inf")))

rows = torch.ones(4, 32).cuda()
play(lambda: (rows / rows.sum(1, keepdim=True)).argmax(1), rows[2:].zero_)
rows.fill_(1)
play(lambda: rows / rows.sum(1, keepdim=True), rows[1].zero_)

rows.fill_(1)
play(lambda: torch.tanh(torch.sqrt(rows)).argmax(1), lambda: rows[1, 3].fill_(-1))  # NaN


def drop_tables():
    tables.clear()  # freed


tables = [torch.randn(4, 32).cuda() for _ in range(2)]
play(lambda: torch.maximum(x, tables[0]) + tables[1], drop_tables)  # read
