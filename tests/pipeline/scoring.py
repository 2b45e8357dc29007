from pipeline.evaluation.scores import score_trials
from pipeline.trials import Trial


def score(model, recordings):
    return score_trials([Trial.run(model, recording) for recording in recordings])
