"""A small backward pass in Python, since torch's engine refuses the stand-in's tensors."""

from __future__ import annotations

from graphlib import TopologicalSorter

import torch


def _in_order(root):
    """Each node after all the nodes that send it a gradient."""
    senders, pending = {root: set()}, [root]
    while pending:
        node = pending.pop()
        for following, _ in node.next_functions:
            if following is not None:
                pending += [] if following in senders else [following]
                senders.setdefault(following, set()).add(node)
    return TopologicalSorter(senders).static_order()


def _leaf_gradients(output, gradient):
    sums = {(output.grad_fn, output.output_nr): gradient}
    leaves = {}
    for node in _in_order(output.grad_fn):
        given = [sums.get((node, number)) for number in range(len(node._input_metadata))]
        if hasattr(node, "variable"):
            leaves[node.variable] = given[0]
            continue
        results = getattr(node, "apply", node)(*given)
        results = results if isinstance(results, tuple) else (results,)
        if hasattr(node, "needs_input_grad"):  # a Python backward also answers for non-tensors
            results = [r for r, need in zip(results, node.needs_input_grad, strict=True) if need]
        edges = [edge for edge in node.next_functions if edge[0] is not None]
        for edge, result in zip(edges, (r for r in results if r is not None), strict=True):
            sums[edge] = sums[edge] + result if edge in sums else result
    return leaves


def install():
    """Routes `torch.autograd.grad` and `Tensor.backward` here for one MPS output."""
    real_grad, real_backward = torch.autograd.grad, torch.Tensor.backward

    def run(output, gradient, create_graph=False):
        with torch.set_grad_enabled(create_graph):
            gradient = torch.ones_like(output) if gradient is None else gradient
            return _leaf_gradients(output, gradient)

    def grad(output, input, gradient=None, **options):
        if not getattr(output, "is_mps", False):
            return real_grad(output, input, gradient, **options)
        return (run(output, gradient, **options)[input],)

    def backward(output, gradient=None):
        if not output.is_mps:
            return real_backward(output, gradient)
        for leaf, found in run(output, gradient).items():
            leaf.grad = found if leaf.grad is None else leaf.grad + found

    torch.autograd.grad, torch.Tensor.backward = grad, backward
