"""Pictures of a clip of radar frames, for people: what moved, how far away and how fast."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from pipeline import charts
from pipeline.phrases import gettext_noop as _
from pipeline.radar.frames import SPEED, Frames
from pipeline.radar.mmwave.front_end import doppler, power, range_profiles
from pipeline.radar.mmwave.time_frequency import stft
from pipeline.radar.uwb.alignment import align, needs_alignment
from pipeline.recording import US_PER_S, FloatArray, Samples
from pipeline.signals import FMCW, POINTS, Signal

MOST_CELLS = (240, 128)
"""Longer clips and profiles are pooled to this many columns and rows."""
SHOWN_DB = 40
FEW_CHIRPS = 8
POINT_BINS = 48
RANGE_TIME, SPECTROGRAM = _("Range over time"), _("Spectrogram")


def clip_figures(signal: Signal, samples: Samples) -> dict[str, go.Figure]:
    """Return the range-time picture and the spectrogram of checked frames, by title."""
    time_s = (samples.time_us - samples.time_us[0]) / US_PER_S
    frames = samples.values
    if signal == POINTS:
        return _of_points(time_s, frames)
    if signal == FMCW:
        profiles = range_profiles(frames)
    else:
        drifts = len(frames) > 1 and needs_alignment([frames[:64]])
        profiles = (align(frames) if drifts else frames)[:, :, None]
    moving = profiles - profiles.mean(axis=(0, 2), keepdims=True)
    by_range = power(moving).sum(axis=(1, 2))
    if (chirps := moving.shape[2]) >= FEW_CHIRPS:
        by_speed = power(doppler(moving)).sum(axis=(1, 3))
        speeds, unit = np.arange(chirps) - chirps // 2.0, _("Speed bin (positive is away)")
    else:
        # Too few chirps to tell speeds apart, so frames are the slow time.
        busiest = np.argsort(by_range.sum(axis=0))[-4:]
        series = moving[:, 0][..., busiest].mean(axis=1).T
        by_speed = np.sum([stft(own, len(own), bins=64, window=15).T for own in series], axis=0)
        rate_hz = (len(time_s) - 1) / time_s[-1] if time_s[-1] else 1
        speeds, unit = (np.arange(64) - 32) * rate_hz / 64, _("Doppler shift (Hz)")
    bins = np.arange(by_range.shape[1], dtype=float)
    return {
        RANGE_TIME: _picture(
            time_s, bins, by_range, _("Range bin") if signal == FMCW else _("Tap")
        ),
        SPECTROGRAM: _picture(time_s, speeds, by_speed, unit),
    }


def _of_points(time_s: FloatArray, frames: Frames) -> dict[str, go.Figure]:
    frame, point = np.nonzero(~np.isnan(frames[..., 0]))
    points = frames[frame, point]

    def counted(values: FloatArray, low: float, high: float, unit: str) -> go.Figure:
        edges = np.linspace(low, high, POINT_BINS + 2)
        # Still points are mostly furniture, so they show faintly.
        weights = np.where(points[:, SPEED] == 0, 0.01, 1)
        each = np.arange(len(frames) + 1)
        counts = np.histogram2d(frame, values, (each, edges), weights=weights)[0]
        return _picture(time_s, (edges[1:] + edges[:-1]) / 2, counts, unit)

    distance = np.linalg.norm(points[:, :3], axis=1)
    fastest = float(np.abs(points[:, SPEED]).max(initial=0.1))
    return {
        RANGE_TIME: counted(distance, 0, float(distance.max(initial=1)), _("Range (m)")),
        SPECTROGRAM: counted(
            points[:, SPEED], -fastest, fastest, _("Speed (m/s, positive is away)")
        ),
    }


def _picture(time_s: FloatArray, rows: Any, cells: FloatArray, unit: str) -> go.Figure:
    across, down = (
        np.arange(0, length, -(-length // most))
        for length, most in zip(cells.shape, MOST_CELLS, strict=True)
    )
    pooled = np.maximum.reduceat(np.maximum.reduceat(cells, across), down, axis=1).astype(float)
    decibels = 10 * np.log10(np.maximum(pooled / (pooled.max() or 1), 10 ** (-SHOWN_DB / 10)))
    heatmap = go.Heatmap(
        x=time_s[across].round(3).tolist(),
        y=rows[down].round(3).tolist(),
        z=decibels.T.round(1).tolist(),
        zmin=-SHOWN_DB,
        zmax=0,
        colorscale=[[0, "#10162b"], [0.45, "#3f4fb0"], [0.75, "#a672d9"], [1, "#ffffff"]],
        # Plotly draws a colour bar with inline styles, which the pages' CSP refuses.
        showscale=False,
        hovertemplate="%{x} s, %{y}: %{z} dB<extra></extra>",
    )
    return charts.figure([heatmap], xaxis_title=_("Time (s)"), yaxis_title=unit)
