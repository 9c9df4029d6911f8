"""The plain recursive pass, which the batched one must equal and outrun."""

import torch


def recursive(network, tree):
    if tree.children:
        children = torch.cat([recursive(network, child) for child in tree.inputs])
    else:
        children = torch.from_numpy(network.lexicon.lookup([tree.word])[0])
    if tree.rule not in network.modules:
        return children.view(-1, network.width).mean(dim=0)
    first, *second = network.modules[tree.rule]
    parent = first.matrix @ children + first.bias
    if network.kind in ("nonlin", "double"):
        parent = parent.relu()
    return second[0].matrix @ parent + second[0].bias if second else parent
