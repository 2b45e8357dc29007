"""The LegoNet, trained block by block with Wasserstein losses. Only training imports this."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline import deep
from pipeline.recogniser import Progress
from pipeline.recording import FloatArray, IntArray
from pipeline.wearable.wgf_ln.stages import Settings

WIDTH = 96
FRAGMENTS = 2
LAST_MOMENTS = 4
BATCH = 128
MOST_STEPS = 5000
SINKHORN_BLUR = 0.5
SINKHORN_STEPS = 5
# What it costs to move a window's mass to the label of a window from another class.
CROSSING_COST = 4.0


class LegoConv(nn.Module):
    """Split the channels, convolve each fragment with the same few filters, pick and merge."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.width = -(-inputs // FRAGMENTS)
        self.bricks = nn.Conv1d(self.width, outputs // 2, kernel, stride, kernel // 2, bias=False)
        self.preference = nn.Parameter(0.05 * torch.randn(FRAGMENTS, outputs, outputs // 2))
        self.gain = nn.Parameter(torch.randn(FRAGMENTS, outputs, 1))

    def merging(self) -> Tensor:
        """Return each output's one brick in each fragment, shape (outputs, fragments * bricks)."""
        mask = torch.zeros_like(self.preference).scatter(2, self.preference.argmax(2, True), 1.0)
        # The mask is binary going forward, and passes its gradient straight through.
        mask = mask + (self.preference - self.preference.detach())
        return (mask * self.gain).transpose(0, 1).flatten(1)

    def forward(self, maps: Tensor) -> Tensor:
        count, channels, length = maps.shape
        maps = functional.pad(maps, (0, 0, 0, FRAGMENTS * self.width - channels))
        pieces = self.bricks(maps.reshape(count * FRAGMENTS, self.width, length))
        return functional.conv1d(
            pieces.reshape(count, -1, pieces.shape[2]), self.merging()[..., None]
        )


class Block(nn.Module):
    def __init__(self, inputs: int, moments: int, stride: int, classes: int, lego: bool) -> None:
        super().__init__()
        kernel = 2 * stride + 1
        self.filters: LegoConv | nn.Conv1d = (
            LegoConv(inputs, WIDTH, kernel, stride)
            if lego
            else nn.Conv1d(inputs, WIDTH, kernel, stride, kernel // 2, bias=False)
        )
        self.norm = nn.BatchNorm1d(WIDTH)
        self.head = nn.Conv1d(WIDTH, classes, LAST_MOMENTS)
        self.pool = moments // LAST_MOMENTS

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(self.norm(self.filters(maps)))

    def scores(self, maps: Tensor) -> Tensor:
        pooled = functional.dropout(functional.avg_pool1d(maps, self.pool), 0.2, self.training)
        scores: Tensor = self.head(pooled)[:, :, 0]
        return scores


def transport_plan(
    cost: Tensor, blur: float = SINKHORN_BLUR, steps: int = SINKHORN_STEPS
) -> Tensor:
    """Return Sinkhorn's plan between two equal, evenly weighted clouds; it sums to 1."""
    kernel = torch.softmax(-cost / blur, dim=1) + 1e-12
    rows = torch.ones(len(cost))
    for _ in range(steps):
        columns = 1 / (rows @ kernel)
        rows = 1 / (kernel @ columns)
    return rows[:, None] * kernel * columns / len(cost)


def wasserstein_loss(scores: Tensor, classes: Tensor) -> Tensor:
    """The cost of moving a batch's outputs onto its labels.

    With the plan held fixed, each gradient step moves the outputs along the Wasserstein
    gradient flow towards the labels.
    """
    cost = -functional.log_softmax(scores, dim=1)[:, classes]
    with torch.no_grad():
        # Capped, so that no mistake is so bad that it pays to keep it and swap labels.
        crossing = CROSSING_COST * (classes[:, None] != classes)
        plan = transport_plan(cost.clamp(max=CROSSING_COST / 2) + crossing)
    return (plan * cost).sum()


def loss_of(blocks: list[Block], inputs: Tensor, classes: Tensor, *, local: bool) -> Tensor:
    maps, losses = inputs, []
    for block in blocks:
        # Cut off from the block below, a block needs no backward pass but its own.
        maps = block(maps.detach() if local else maps)
        if local:
            losses.append(wasserstein_loss(block.scores(maps), classes))
    if local:
        return torch.stack(losses).sum()
    return functional.cross_entropy(blocks[-1].scores(maps), classes)


def train(
    inputs: FloatArray, classes: IntArray, settings: Settings, progress: Progress
) -> list[Block]:
    """Fit to inputs of shape (n, channels, moments)."""
    _, channels, moments = inputs.shape
    with deep.repeatable(settings.seed):
        blocks = _blocks(channels, moments, int(classes.max()) + 1, settings)
        _fit(blocks, inputs, classes, settings, progress)
    return blocks


def _blocks(channels: int, moments: int, n_classes: int, settings: Settings) -> list[Block]:
    blocks = []
    for stride in (1, 2, 2) if settings.scattering else (4, 4, 4):
        moments //= stride
        blocks.append(Block(channels, moments, stride, n_classes, settings.filters == "lego"))
        channels = WIDTH
    return blocks


def _fit(
    blocks: list[Block],
    inputs: FloatArray,
    classes: IntArray,
    settings: Settings,
    progress: Progress,
) -> None:
    network = nn.ModuleList(blocks)
    steps = settings.steps or int(np.clip(10 * len(inputs) // BATCH, 300, MOST_STEPS))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=steps)
    rng = np.random.default_rng(settings.seed)
    for step in range(steps):
        progress("Training the LegoNet", step / steps)
        rows = rng.integers(len(inputs), size=BATCH)
        batch, truth = torch.from_numpy(inputs[rows]).float(), torch.from_numpy(classes[rows])
        optimiser.zero_grad()
        torch.autograd.backward(loss_of(blocks, batch, truth, local=settings.loss == "local"))
        optimiser.step()
        schedule.step()
    network.eval()
