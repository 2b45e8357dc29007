"""What the mmWave paper prints in its Tables 5, 6 and 7."""

CLASSIFIERS = {
    "nb": "Naive Bayes",
    "pqda": "PQDA",
    "dqda": "DQDA",
    "knn": "3 nearest neighbours",
    "boosting": "Boosting",
    "bagging": "Bagging",
    "forest": "Random forest",
    "svm": "SVM",
}
IMAGES = {"stft": "STFT", "mhs": "MHS", "cw": "CW", "spwv": "SPWV", "all": "All four"}
# A row for each classifier, and a column for each image.
BY_IMAGE = {
    "Sensitivity": [
        (0.7380, 0.7710, 0.7449, 0.7460, 0.8066),
        (0.7926, 0.8063, 0.7889, 0.7950, 0.8376),
        (0.7414, 0.7717, 0.7458, 0.7454, 0.8062),
        (0.5877, 0.5875, 0.5880, 0.5861, 0.5920),
        (0.4861, 0.4863, 0.4858, 0.4862, 0.4862),
        (0.9473, 0.9595, 0.9401, 0.9424, 0.9594),
        (0.9771, 0.9825, 0.9754, 0.9746, 0.9840),
        (0.9547, 0.9651, 0.9545, 0.9550, 0.9682),
    ],
    "Precision": [
        (0.7663, 0.7929, 0.7691, 0.7692, 0.8176),
        (0.8127, 0.8232, 0.8105, 0.8163, 0.8503),
        (0.7691, 0.7934, 0.7700, 0.7699, 0.8170),
        (0.5954, 0.5952, 0.5958, 0.5938, 0.5995),
        (0.3257, 0.3399, 0.3647, 0.3970, 0.3764),
        (0.9479, 0.9598, 0.9409, 0.9429, 0.9597),
        (0.9772, 0.9825, 0.9755, 0.9747, 0.9841),
        (0.9552, 0.9655, 0.9549, 0.9554, 0.9684),
    ],
    "F1": [
        (0.7058, 0.7453, 0.7127, 0.7140, 0.7884),
        (0.7701, 0.7879, 0.7652, 0.7712, 0.8235),
        (0.7101, 0.7459, 0.7144, 0.7139, 0.7873),
        (0.5859, 0.5854, 0.5861, 0.5843, 0.5900),
        (0.3570, 0.3577, 0.3748, 0.3765, 0.3681),
        (0.9471, 0.9594, 0.9399, 0.9422, 0.9594),
        (0.9772, 0.9825, 0.9754, 0.9746, 0.9841),
        (0.9548, 0.9651, 0.9546, 0.9551, 0.9682),
    ],
}
MEASURES = ("Sensitivity", "Precision", "F1", "Specificity", "Accuracy")
# Each row's inputs, and its measures. "range 10" is the ten largest singular values, unfused.
TESTS = {
    "1: offsets, one value of each image": (
        ("offsets", "range 1", "mhs 1"),
        (0.8477, 0.8472, 0.8469, 0.9883, 0.9782),
    ),
    "2: offsets, ten values of each image": (
        ("offsets", "range 10", "mhs 10"),
        (0.9115, 0.9114, 0.9112, 0.9932, 0.9874),
    ),
    "3: offsets, one range value, fused MHS": (
        ("offsets", "range 1", "mhs"),
        (0.9535, 0.9538, 0.9535, 0.9964, 0.9934),
    ),
    "4: offsets, fused range and MHS": (
        ("offsets", "range", "mhs"),
        (0.9569, 0.9572, 0.9570, 0.9967, 0.9938),
    ),
    "5: all three fused, no offsets": (
        ("range", "mhs", "angle"),
        (0.9691, 0.9692, 0.9691, 0.9976, 0.9956),
    ),
    "6: the paper's method": (
        ("offsets", "range", "mhs", "angle"),
        (0.9825, 0.9825, 0.9825, 0.9987, 0.9975),
    ),
    "harweb's default: margins, and probabilities": (
        ("offsets", "default range", "default mhs", "default angle"),
        (),
    ),
}
SINGLES = {
    "Mean": (("mean",), (0.0699, 0.0701, 0.0697, 0.9285, 0.8671)),
    "Variance": (("variance",), (0.2605, 0.2585, 0.2588, 0.9431, 0.8944)),
    "Standard deviation": (("deviation",), (0.2596, 0.2576, 0.2578, 0.9430, 0.8942)),
    "Kurtosis": (("kurtosis",), (0.2058, 0.2055, 0.2050, 0.9389, 0.8865)),
    "Skewness": (("skewness",), (0.1664, 0.1670, 0.1661, 0.9359, 0.8809)),
    "Central moment": (("moment",), (0.2485, 0.2470, 0.2471, 0.9422, 0.8926)),
    "The six offsets": (("offsets",), (0.2769, 0.2763, 0.2758, 0.9444, 0.8967)),
    "Range profiles, one value": (("range 1",), (0.2769, 0.2763, 0.2758, 0.9444, 0.8967)),
    "Range profiles, ten values": (("range 10",), (0.7675, 0.7706, 0.7663, 0.9821, 0.9668)),
    "Range profiles, fused": (("range",), (0.6758, 0.7048, 0.6707, 0.9751, 0.9537)),
    "MHS, one value": (("mhs 1",), (0.3555, 0.3551, 0.3545, 0.9504, 0.9079)),
    "MHS, ten values": (("mhs 10",), (0.7910, 0.7960, 0.7907, 0.9839, 0.9701)),
    "MHS, fused": (("mhs",), (0.8937, 0.8975, 0.8941, 0.9918, 0.9848)),
    "Range-azimuth-time, fused": (("angle",), (0.9253, 0.9286, 0.9251, 0.9943, 0.9893)),
}
