import numpy as np
import pytest
import pywt
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

from pipeline import streams
from pipeline.classifiers import Classifier
from pipeline.recogniser import quietly
from pipeline.wearable.wgf_ln import bd_geo, cleaning, scattering, stages
from pipeline.wearable.wgf_ln.method import WgfLn
from tests import needs
from tests.wearing import DAY, said, worn


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def torch():
    return needs.module("torch")


def test_the_grouped_mode_is_the_textbook_one():
    # Bins are 1 wide. The fullest starts at 5 and holds 6, between bins of 2 and 4.
    values = np.array([[0, 16, np.nan, *[4.5] * 2, *[5.5] * 6, *[6.5] * 4]])

    assert cleaning.grouped_mode(values) == pytest.approx(5 + 4 / (4 + 2))


def test_missing_and_corrupt_values_become_the_mode_and_the_rest_stay():
    values, measured = np.full((1, 6, 50), 0.5, np.float32), np.arange(50)[None] != 7
    values[0, 0, [3, 7]], values[0, 1, 9], values[0, 3:] = (99, -2), 0.75, np.nan

    mended = cleaning.mend(values, measured)[0]

    np.testing.assert_allclose(mended[0], 0.5)
    assert mended[1, 9] == 0.75
    assert not mended[3:].any()


def test_intervals_are_a_k_means_solution_and_grow_with_the_entropy(rng):
    values = rng.normal(0, 0.06, 3000)

    centres = cleaning.interval_centres(values)

    # A normal's exp(entropy) is 4.13 deviations: here 12.4 steps of the resolution.
    assert len(centres) == 16
    assert len(cleaning.interval_centres(8 * values)) == 128
    means = KMeans(16, init=centres[:, None], n_init=1).fit(values[:, None])
    cut = cleaning.discretise(values[None, None], [centres])[0, 0]
    np.testing.assert_allclose(cut, means.cluster_centers_[means.labels_, 0], atol=1e-5)


def test_the_haar_transform_agrees_with_pywavelets(rng):
    signal = rng.normal(size=256)
    theirs = pywt.swt(signal, "haar", level=5, norm=True, trim_approx=True)[:0:-1]

    for scale, ours in enumerate(scattering.haar_details(signal)):
        # Theirs looks forward from each point, and ours backward.
        lag = 2 ** (scale + 1) - 1
        np.testing.assert_allclose(ours[lag:], -theirs[scale][:-lag], atol=1e-9)


def test_the_low_pass_agrees_with_pywavelets(rng):
    signal = theirs = rng.normal(size=256)
    for _ in range(4):
        theirs = pywt.dwt(theirs, "sym4", "symmetric")[0][1:-2] / np.sqrt(2)

    np.testing.assert_allclose(signal @ scattering.symlet_low_pass(256), theirs, atol=1e-5)


def test_the_second_order_sees_a_rhythm_that_the_first_averages_away():
    ticks = np.arange(256)
    steady = (-1.0) ** ticks * 0.1
    pulsed = steady * (1 + np.sin(2 * np.pi * ticks / 8))

    first, second = scattering.scatter(np.array([[steady], [pulsed]]))[:, :, 8].T[
        [scattering.PATHS.index(path) for path in ((0,), (0, 2))]
    ]

    assert first[0] == pytest.approx(first[1], rel=0.01)
    assert second[0] < 0.01 < 2 < second[1]


def test_the_eagles_find_the_features_that_carry_over_to_other_people(rng):
    classes, people = rng.integers(2, size=900), np.arange(900) % 3
    features = rng.normal(size=(900, 24, 1))
    features[:, :3] += 1.5 * classes[:, None, None]
    # This one tells the classes apart in everybody, but not in the same way.
    features[:, 3, 0] += 6 * classes * np.array([1, 1, -1])[people]

    mask = bd_geo.search(bd_geo.held_out_cost(features, classes, people), 24, rng, quietly)

    assert mask[:4].tolist() == [True, True, True, False]
    assert mask.sum() < 12


def test_whitening_is_the_inverse_root_of_the_scatter_matrix(rng):
    rows = rng.normal(size=(2000, 4)) @ rng.normal(size=(4, 4)) * 50 + 3
    shrunk = np.cov(rows.T, bias=True) + stages.SHRINKAGE * np.diag(rows.var(axis=0))

    _, whitening = stages.whiten(rows)

    np.testing.assert_allclose(whitening @ shrunk @ whitening.T, np.eye(4), atol=1e-3)


def test_sinkhorn_approaches_the_exact_transport(torch, rng):
    from pipeline.wearable.wgf_ln.legonet import transport_plan

    cost = rng.random((8, 8)).astype(np.float32)

    plan = transport_plan(torch.from_numpy(cost), blur=0.02, steps=500).numpy()

    np.testing.assert_allclose([plan.sum(axis=0), plan.sum(axis=1)], 1 / 8, atol=2e-3)
    assert (plan * cost).sum() == pytest.approx(cost[linear_sum_assignment(cost)].mean(), abs=0.01)


@pytest.mark.parametrize("local", [True, False])
def test_with_local_losses_no_block_waits_for_the_one_above(torch, local):
    from pipeline.wearable.wgf_ln.legonet import WIDTH, Block, loss_of

    torch.manual_seed(0)
    lower, upper = Block(5, 8, 1, 2, lego=True).eval(), Block(WIDTH, 4, 2, 2, lego=True).eval()
    inputs, classes = torch.randn(16, 5, 8), torch.arange(16) % 2

    alone, stacked = (
        torch.autograd.grad(
            loss_of(blocks, inputs, classes, local=local), lower.filters.preference
        )[0]
        for blocks in ([lower], [lower, upper])
    )

    assert alone.any()
    assert torch.equal(alone, stacked) == local


@pytest.mark.parametrize("filters", ["lego", "plain"])
def test_the_onnx_graph_gives_what_torch_gives(torch, rng, filters):
    from pipeline.wearable.wgf_ln import export, legonet

    inputs, classes = rng.normal(size=(40, 7, 16)).astype(np.float32), np.arange(40) % 3
    blocks = legonet.train(inputs, classes, stages.Settings(filters=filters, steps=10), quietly)

    served = Classifier(export.to_onnx(blocks, 7, 16)).probabilities(inputs)

    maps = torch.nn.Sequential(*blocks)(torch.from_numpy(inputs))
    np.testing.assert_allclose(served, blocks[-1].scores(maps).softmax(1).detach(), atol=1e-5)


def test_with_every_stage_off_it_is_a_plain_cnn(torch):
    off = dict.fromkeys(("miba", "ecd", "scattering", "scatter_matrix"), "false")
    options = {**off, "filters": "plain", "loss": "global", "steps": "30"}

    model = WgfLn.fit([worn([("walking", 10), ("lying", 10)])], options, quietly)

    assert said(streams.predict(model, worn(DAY, seed=3)), 67) == {"lying"}
    assert len(model.figures()) == 2


def test_a_saved_model_shows_its_chosen_features_and_their_scatter_plots(models):
    model = models("wgf-ln")

    grid, matrix = model.figures().values()

    assert 0 < np.sum(grid.data[0].z) == len(model.stages.chosen) < len(scattering.NAMES)
    legend = [trace.name for trace in matrix.data if trace.showlegend]
    assert legend == ["Lying", "In chair", "Standing", "Walking"]
    assert len(matrix.data) == 6 * len(legend)
