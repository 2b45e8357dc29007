"""The paper's eight final classifiers."""

from typing import Any, Literal

import numpy as np

from pipeline.radar.recogniser import MOST_LEAVES

Name = Literal["forest", "nb", "pqda", "dqda", "knn", "boosting", "bagging", "svm"]


def final_classifier(name: Name, n_classes: int) -> Any:
    from sklearn import ensemble
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(max_leaf_nodes=MOST_LEAVES)
    classifiers = {
        "forest": ensemble.RandomForestClassifier(
            max_leaf_nodes=MOST_LEAVES, min_samples_leaf=5, class_weight="balanced", random_state=0
        ),
        "nb": GaussianNB(var_smoothing=1e-3),
        # Probabilities sum to 1, so covariances are singular: shrunk here, not pseudo-inverted.
        "pqda": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
        # A diagonal covariance for each class is naive Bayes, here with even priors.
        "dqda": GaussianNB(priors=np.full(n_classes, 1 / n_classes), var_smoothing=1e-3),
        "knn": KNeighborsClassifier(3),
        "boosting": ensemble.AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=3), random_state=0
        ),
        "bagging": ensemble.BaggingClassifier(tree, 30, random_state=0),
        "svm": CalibratedClassifierCV(SVC(kernel="poly", degree=2, coef0=1), cv=3, ensemble=False),
    }
    return make_pipeline(StandardScaler(), classifiers[name])
