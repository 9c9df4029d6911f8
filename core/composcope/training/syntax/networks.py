"""The published modules in PyTorch, batched by rule and depth."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch.nn import functional
from torch.optim.adam import adam

from composcope.analysis.arrays import Array
from composcope.analysis.shuffles import Stream, generator
from composcope.errors import InputError
from composcope.training.syntax.teachers import Lexicon
from composcope.training.syntax.trees import Tree

MAX_PARAMETERS = 1_000_000_000  # 12 GB, with Adam's two moments
ADAM = {"amsgrad": False, "beta1": 0.9, "beta2": 0.999, "weight_decay": 0.0, "eps": 1e-8, "maximize": False}

Tape = list[tuple["Layer", torch.Tensor, torch.Tensor]]  # each use of a layer, with its inputs and outputs


class Layer:
    """A matrix and a bias, as views of one vector."""

    def __init__(self, values: torch.Tensor, width: int) -> None:
        self.values, self.matrix, self.bias = values, values[:-width].view(width, -1), values[-width:]

    def __call__(self, inputs: torch.Tensor, tape: Tape | None) -> torch.Tensor:
        outputs = functional.linear(inputs, self.matrix, self.bias)
        if tape is not None:
            tape.append((self, inputs.detach(), outputs.requires_grad_()))
        return outputs


class TreeNetwork:
    """One module for each rule. A rule with no module averages its children."""

    def __init__(self, kind: str, rules: dict[str, int], lexicon: Lexicon, seed: int = 0, device: str = "cpu") -> None:
        self.device = device
        self.kind, self.lexicon, self.width = kind, lexicon, lexicon.vectors.shape[1]
        layers = {rule: [inputs, 1] if kind == "double" else [inputs] for rule, inputs in rules.items()}
        if (count := sum(map(sum, layers.values())) * self.width**2) > MAX_PARAMETERS:
            raise InputError(
                f"{len(rules):,} modules of {self.width:,} dimensions have {count:,} parameters, and the limit is "
                f"{MAX_PARAMETERS:,}. Keep fewer rules, or train no networks."
            )
        rng = torch.Generator().manual_seed(int(generator(seed, Stream.SYNTAX_START).integers(2**62)))
        self.modules = {rule: [self._layer(inputs, rng) for inputs in sizes] for rule, sizes in layers.items()}

    def _layer(self, inputs: int, rng: torch.Generator) -> Layer:
        """Initialise a layer on the CPU, so that a seed gives the same weights on every device."""
        layer = Layer(torch.zeros((inputs * self.width + 1) * self.width), self.width)
        if self.kind == "linear_mean":
            layer.matrix.copy_((torch.eye(self.width) / inputs).repeat(1, inputs))
        else:
            bound = (inputs * self.width) ** -0.5  # as torch.nn.Linear starts
            layer.values.uniform_(-bound, bound, generator=rng)
        return Layer(layer.values.to(self.device), self.width)

    def module(self, rule: str, children: torch.Tensor, tape: Tape | None = None) -> torch.Tensor:
        """Apply a rule's module to rows of concatenated child vectors, giving one parent vector for each."""
        if rule not in self.modules:
            return children.reshape(len(children), -1, self.width).mean(dim=1)
        parents = self.modules[rule][0](children, tape)
        if self.kind == "double":
            return self.modules[rule][1](parents.relu(), tape)
        return parents.relu() if self.kind == "nonlin" else parents

    def forward(self, trees: Sequence[Tree], tape: Tape | None = None) -> torch.Tensor:
        """Compute each tree's vector. All nodes of the same height and rule go through their module as one batch."""
        levels: dict[int, dict[str, list[Tree]]] = defaultdict(lambda: defaultdict(list))
        for node in {id(node): node for tree in trees for node in tree.nodes()}.values():
            levels[node.height][node.rule].append(node)
        row: dict[int, int] = {}
        table = torch.empty(0, self.width, device=self.device)
        for height in sorted(levels):
            groups = levels[height]
            nodes = [node for group in groups.values() for node in group]
            if height == 2:
                inputs = torch.from_numpy(self.lexicon.lookup([node.word for node in nodes])).to(self.device)
            else:
                below = [row[id(each)] for node in nodes for each in node.inputs]
                inputs = table.index_select(0, torch.tensor(below, device=self.device))
            pieces = inputs.split([len(group) * (len(group[0].children) or 1) for group in groups.values()])
            parents = [
                self.module(rule, piece.reshape(len(group), -1), tape)
                for (rule, group), piece in zip(groups.items(), pieces, strict=True)
            ]
            row |= {id(node): position for position, node in enumerate(nodes, start=len(table))}
            table = torch.cat([table, *parents])
        return table[[row[id(tree)] for tree in trees]]

    def predict(self, trees: Sequence[Tree]) -> Array:
        return self.forward(trees).cpu().numpy()


class Learner:
    """Trains a network with Adam, updating only the layers that a batch used.

    Autograd would allocate a gradient for every layer's weights. To save that memory, it is asked only for the
    gradients of the layers' outputs. Each weight gradient is then one matrix product, written to a shared buffer.
    """

    def __init__(self, network: TreeNetwork, learning_rate: float) -> None:
        self.network, self.learning_rate = network, learning_rate
        self._moments = {
            layer: [torch.zeros_like(layer.values), torch.zeros_like(layer.values), layer.values.new_zeros(())]
            for module in network.modules.values()
            for layer in module
        }
        self._buffer = torch.empty(max(len(layer.values) for layer in self._moments), device=network.device)

    def step(self, trees: Sequence[Tree], targets: Array) -> float:
        tape: Tape = []
        loss = functional.mse_loss(self.network.forward(trees, tape), torch.from_numpy(targets).to(self.network.device))
        output_gradients = torch.autograd.grad(loss, [outputs for _, _, outputs in tape])
        uses = defaultdict(list)
        for (layer, inputs, _), output_gradient in zip(tape, output_gradients, strict=True):
            uses[layer].append((inputs, output_gradient))
        for layer, pairs in uses.items():
            self._update(layer, *map(torch.cat, zip(*pairs, strict=True)))
        return loss.item()

    def _update(self, layer: Layer, inputs: torch.Tensor, output_gradients: torch.Tensor) -> None:
        gradient = Layer(self._buffer[: len(layer.values)], self.network.width)
        torch.mm(output_gradients.T, inputs, out=gradient.matrix)
        torch.sum(output_gradients, dim=0, out=gradient.bias)
        first, second, steps = ([each] for each in self._moments[layer])
        adam([layer.values], [gradient.values], first, second, [], steps, fused=True, lr=self.learning_rate, **ADAM)

    def tensors(self) -> dict[str, torch.Tensor]:
        tensors = [each for layer, moments in self._moments.items() for each in (layer.values, *moments)]
        return {f"t{position}": tensor for position, tensor in enumerate(tensors)}

    def state(self) -> dict[str, Array]:
        return {name: tensor.cpu().numpy() for name, tensor in self.tensors().items()}

    def restore(self, state: dict[str, Array]) -> None:
        """Restore the weights and optimiser state, and remove their arrays from `state`."""
        for name, tensor in self.tensors().items():
            tensor.copy_(torch.from_numpy(state.pop(name)))
