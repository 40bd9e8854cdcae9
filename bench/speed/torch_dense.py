"""Training steps and affine bounds in PyTorch, with no control of rounding."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from speed.samples import RADIUS
from speed.torch_layers import F, Module, Tensor, bounds_loss, forward, torch

Step = Callable[[Tensor, Tensor], None]
Pair = tuple[Tensor, Tensor]  # a midpoint and a radius, unless they are called ends
RATE, WIDTH_WEIGHT = 1e-9, 0.03


def dense(sizes: Sequence[int], precision: str = "float32") -> list[Module]:
    return [torch.nn.Linear(*pair, dtype=getattr(torch, precision)) for pair in pairwise(sizes)]


def real_step(network: list[Module], kind: str, optimizer: str, compiled: bool = False) -> Step:
    parameters = torch.nn.ModuleList(network).parameters()
    rule = (
        torch.optim.SGD(parameters, RATE, momentum=0.9 * (optimizer == "momentum"), fused=True)
        if optimizer in ("sgd", "momentum")
        else torch.optim.Adam(parameters, RATE, fused=True)
    )

    def loss(x: Tensor, y: Tensor) -> Tensor:
        if kind == "bounds":
            return bounds_loss(network, x, RADIUS, y, WIDTH_WEIGHT)
        return F.mse_loss(forward(network, x), y)

    chosen = torch.compile(loss) if compiled else loss

    def step(x: Tensor, y: Tensor) -> None:
        rule.zero_grad()
        chosen(x, y).backward()
        rule.step()

    return step


def times(a: Pair, b: Pair) -> Pair:
    return a[0] @ b[0], (a[0].abs() @ b[1]).addmm_(a[1], b[0].abs() + b[1])


def flipped(a: Pair) -> Pair:
    return a[0].T, a[1].T


def of_ends(lower: Tensor, upper: Tensor) -> Pair:
    return (upper + lower) / 2, (upper - lower) / 2


def update(w: Pair, g: Pair, state: Tensor, optimizer: str) -> None:
    """`state` holds the first moment's pair and the second moment's ends."""
    lower, upper = (g[0] - g[1]).clamp(-1, 1), (g[0] + g[1]).clamp(-1, 1)
    g = of_ends(lower, upper)
    if optimizer != "sgd":
        g = state[0].lerp_(g[0], 0.1), state[1].lerp_(g[1], 0.1)
    if optimizer == "i-adam":
        divisor = state[2].lerp_(((upper + lower) / 2) ** 2, 0.001).sqrt() + 0.01
        g = g[0] / divisor, g[1] / divisor
    elif optimizer == "adam":
        least = state[2].lerp_(torch.maximum(lower, -upper).relu() ** 2, 0.001).sqrt() + 0.01
        most = state[3].lerp_(torch.maximum(-lower, upper) ** 2, 0.001).sqrt() + 0.01
        lower, upper = g[0] - g[1], g[0] + g[1]
        g = of_ends(lower / least.where(lower < 0, most), upper / least.where(upper > 0, most))
    w[0].sub_(g[0], alpha=RATE)
    w[1].add_(g[1], alpha=RATE)


def enclose_step(network: list[Module], optimizer: str, compiled: bool = False) -> Step:
    pairs = [(0.1 * p.detach(), torch.zeros_like(p)) for m in network for p in (m.weight, m.bias)]
    states = [[torch.zeros_like(p) for _ in range(4)] for p, _ in pairs]

    def step(x: Tensor, y: Tensor) -> None:
        seen, a = [], (x, torch.full_like(x, RADIUS))
        for w, b in zip(pairs[::2], pairs[1::2], strict=True):
            z = times(a, flipped(w))
            lower, upper = z[0] + b[0] - (z[1] + b[1]), z[0] + b[0] + (z[1] + b[1])
            seen.append((a, lower, upper))
            a = of_ends(lower.relu(), upper.relu())
        delta = of_ends((lower - y) / len(y), (upper - y) / len(y))
        for i in reversed(range(len(seen))):
            found = times(flipped(delta), seen[i][0]), (delta[0].sum(0), delta[1].sum(0))
            if i:
                (mid, radius), (_, lower, upper) = times(delta, pairs[2 * i]), seen[i - 1]
                sure, possible = lower > 0, upper > 0
                least, most = mid - radius, mid + radius
                delta = of_ends(
                    least * sure.where(least > 0, possible), most * sure.where(most < 0, possible)
                )
            for j, gradient in enumerate(found, 2 * i):
                update(pairs[j], gradient, states[j], optimizer)

    chosen: Step = torch.compile(step) if compiled else step
    return chosen


def affine_bounds(network: list[Module], sizes: list[Tensor], x: Tensor) -> Pair:
    """A symbol for each input and a box, which meet at each unit; then back-substitution.

    `sizes` are the weights' absolute values. Returns the ends of the one output.
    """
    radii = torch.full_like(x, RADIUS)
    box, centre, rest, lines = (x, radii), x, torch.zeros_like(x), []
    coefficients = None
    for layer, size in zip(network, sizes, strict=True):
        mid, centre = layer(torch.cat([box[0], centre])).chunk(2)
        radius, rest = F.linear(torch.cat([box[1], rest]), size).chunk(2)
        coefficients = (
            radii[..., None] * layer.weight.T
            if coefficients is None
            else F.linear(coefficients, layer.weight)
        )
        spread = coefficients.abs().sum(-2) + rest
        lower = torch.maximum(mid - radius, centre - spread)
        upper = torch.minimum(mid + radius, centre + spread)
        if layer is network[-1]:
            break
        box = of_ends(lower.relu(), upper.relu())
        slope = box[1] / ((upper - lower) / 2 + 1e-30)
        offset = (lower.relu() - slope * lower) / 2
        lines.append((slope, offset))
        centre, rest = slope * centre + offset, slope * rest + offset
        coefficients = coefficients * slope[:, None]
    weight, mid, radius = network[-1].weight, network[-1].bias, 0
    for layer, (slope, offset) in zip(network[-2::-1], lines[::-1], strict=True):
        terms, weight = weight * offset, weight * slope
        mid, radius = mid + terms.sum(1) + weight @ layer.bias, radius + terms.abs().sum(1)
        weight = weight @ layer.weight
    mid, radius = mid + (weight * x).sum(1), radius + (radii * weight.abs()).sum(1)
    return torch.maximum(lower[:, 0], mid - radius), torch.minimum(upper[:, 0], mid + radius)


def box_bounds(network: list[Module], sizes: list[Tensor], x: Tensor) -> Pair:
    box = x, torch.full_like(x, RADIUS)
    for layer, size in zip(network, sizes, strict=True):
        mid, radius = layer(box[0]), F.linear(box[1], size)
        if layer is not network[-1]:
            box = of_ends((mid - radius).relu_(), (mid + radius).relu_())
    return mid - radius, mid + radius
