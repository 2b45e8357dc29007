"""The paper's CNN-BiLSTM (Table 2), trained out of fold and exported to ONNX."""

import io
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pipeline import deep
from pipeline.radar.mmwave.fusion.folds import Fold
from pipeline.recording import FloatArray, IntArray

BATCH = 32
HIDDEN = 6
OVER_TIME = 32
LEARNING_RATE = 0.01
NOISE = 0.3


class CnnBiLstm(nn.Module):
    """Two convolutions, weighed channel by channel by a parallel stream, then a BiLSTM."""

    def __init__(self, length: int, n_classes: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(1, 32, 3)
        self.second = nn.Conv1d(32, 64, 3)
        self.attention = nn.Sequential(
            nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 64), nn.Sigmoid()
        )
        self.lstm = nn.LSTM(64 * (length - 4), HIDDEN, bidirectional=True)
        self.classes = nn.Linear(2 * HIDDEN, n_classes)
        # Thousands of inputs would otherwise saturate the gates within a few steps.
        self.damping = 1 / length
        nn.init.normal_(self.classes.weight)

    def forward(self, values: Tensor) -> Tensor:
        first = self.first(values[:, None]).relu()
        weighed = self.second(first).relu() * self.attention(first.mean(dim=2))[:, :, None]
        # As in the paper, the whole image is one step of the sequence.
        outputs, _ = self.lstm(weighed.flatten(1)[None] * self.damping)
        logits: Tensor = self.classes(outputs[0])
        return logits


class OverTime(nn.Module):
    """Fuses (batch, time, value) over time, ahead of the CNN-BiLSTM."""

    def __init__(self, n_values: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(n_values, 64, 3, padding=1)
        self.lstm = nn.LSTM(64, OVER_TIME // 2, bidirectional=True)

    def forward(self, values: Tensor) -> Tensor:
        outputs, _ = self.lstm(self.convolution(values.transpose(1, 2)).relu().permute(2, 0, 1))
        fused: Tensor = outputs.mean(dim=0)
        return fused


class Member(nn.Module):
    """One fold's network, with the scaling of its own training windows."""

    def __init__(self, inputs: Tensor, n_classes: int) -> None:
        super().__init__()
        values = inputs.flatten(0, -2)
        self.mean, self.scale = values.mean(dim=0), values.std(dim=0, correction=0) + 1e-3
        timed = inputs.ndim == 3
        self.over_time = OverTime(inputs.shape[2]) if timed else nn.Identity()
        self.network = CnnBiLstm(OVER_TIME if timed else inputs.shape[1], n_classes)

    def forward(self, inputs: Tensor) -> Tensor:
        values = ((inputs - self.mean) / self.scale).clamp(-6, 6)
        if self.training:
            values = values + NOISE * torch.randn_like(values)
        logits: Tensor = self.network(self.over_time(values))
        return logits


class Committee(nn.Module):
    def __init__(self, members: Sequence[Member]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.stack([member(inputs).softmax(dim=1) for member in self.members]).mean(dim=0)

    def probabilities(self, inputs: FloatArray) -> FloatArray:
        with deep.repeatable(seed=0), torch.no_grad():
            batches = torch.split(torch.from_numpy(np.ascontiguousarray(inputs)), 256)
            return torch.cat([self(batch) for batch in batches]).numpy()


def fuse(
    inputs: FloatArray,
    classes: IntArray,
    folds: Sequence[Fold],
    epochs: int,
    progress: Callable[[float], None],
) -> tuple[FloatArray, bytes]:
    """Return each window's probabilities from the network that never saw it, and their graph."""
    unseen, committee = train_committee(inputs, classes, folds, epochs, progress)
    return unseen, _exported(committee, torch.from_numpy(np.ascontiguousarray(inputs[:1])))


def train_committee(
    inputs: FloatArray,
    classes: IntArray,
    folds: Sequence[Fold],
    epochs: int,
    progress: Callable[[float], None] = lambda done: None,
) -> tuple[FloatArray, Committee]:
    """As `fuse`, but return the networks themselves."""
    values, n_classes = torch.from_numpy(np.ascontiguousarray(inputs)), int(classes.max()) + 1
    unseen, members = np.zeros((len(inputs), n_classes), np.float32), []
    with deep.repeatable(seed=0):
        for index, (train, held) in enumerate(folds):
            progress(index / len(folds))
            member = _trained(values[train], torch.from_numpy(classes[train]), n_classes, epochs)
            unseen[held] = Committee([member]).probabilities(inputs[held])
            members.append(member)
    return unseen, Committee(members).eval()


def _trained(inputs: Tensor, classes: Tensor, n_classes: int, epochs: int) -> Member:
    member = Member(inputs, n_classes)
    steps = epochs * max(len(inputs) // BATCH, 5)
    optimiser = torch.optim.AdamW(member.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    # Drawn so that a rare activity, such as a fall, is met as often as the others.
    odds = 1 / torch.bincount(classes)[classes]
    for rows in torch.multinomial(odds, steps * BATCH, replacement=True).view(steps, BATCH):
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(member(inputs[rows]), classes[rows]))
        optimiser.step()
        schedule.step()
    return member.eval()


def _exported(committee: nn.Module, example: Tensor) -> bytes:
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one needs a further package.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            committee,
            (example,),
            graph,  # type: ignore[arg-type]  # It is annotated as a path, but takes a file.
            input_names=["windows"],
            output_names=["probabilities"],
            dynamic_axes={"windows": {0: "n"}, "probabilities": {0: "n"}},
            opset_version=18,
            dynamo=False,
        )
    return graph.getvalue()
