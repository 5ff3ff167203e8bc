"""The papers' figures, in per cent and with the digits that they print."""

CITATIONS = (
    "Ekinci and Aykut, “Kernel Fisher discriminant analysis of Gabor features for online palmprint "
    "verification”, 2016",
    "Tamrakar and Khanna, “Palmprint recognition by wavelet transform with competitive index and "
    "PCA”",
)

# Ekinci and Aykut.

# Table 1, on KTU: images enrolled -> solver -> rank-1 and the number of features.
RECOGNITION = {
    2: {
        "PCA": ("87.83", 200),
        "KPCA": ("90.60", 269),
        "FLD": ("93.01", 153),
        "KFD": ("96.02", 153),
    },
    3: {
        "PCA": ("90.24", 200),
        "KPCA": ("94.10", 403),
        "FLD": ("96.27", 153),
        "KFD": ("97.83", 153),
    },
    4: {
        "PCA": ("94.10", 320),
        "KPCA": ("96.39", 527),
        "FLD": ("98.55", 153),
        "KFD": ("99.16", 153),
    },
}
# Table 2, on KTU. It has one figure for k-NN, headed "k = 3.5", which we read as 3 and 5.
CLASSIFIERS = {
    "Nearest, weighted Euclidean": "99.16",
    "Nearest, Euclidean": "98.80",
    "Nearest, Manhattan": "99.04",
    "Nearest, cosine": "98.80",
    "k-NN, k = 3": "99.04",
    "k-NN, k = 5": "99.04",
    "SVM, linear": "98.80",
    "SVM, polynomial": "98.80",
    "SVM, RBF": "99.16",
}
# Figure 5, on KTU: rank -> rate.
RANKS = {1: "99.16", 3: "99.64", 8: "99.88"}
# Table 3, on KTU: GAR at a FAR of 1e-6, and EER.
KTU_VERIFICATION = {
    "PCA": ("23.072", "8.048"),
    "KPCA": ("23.765", "6.649"),
    "FLD": ("74.819", "1.942"),
    "KFD": ("93.193", "0.396"),
}
# Table 4, on PolyU-II: rank-1, GAR at a FAR of 1e-6, and EER.
POLYU = {"FLD": ("98.961", "80.988", "1.926"), "KFD": ("99.714", "96.945", "0.078")}
# Section 5.3.1: milliseconds for one verification.
MILLISECONDS = {"Preprocessing": 94, "Gabor wavelets": 93, "KFD features": 145, "Matching": 1}

# Tamrakar and Khanna. All are on PolyU.

# Table II: our method -> its name there, rank-1 (CCR) and EER.
CODES = {
    "palmcode": ("Palm Code", "96.500", "0.5450"),
    "fusioncode": ("Fusion Code", "97.000", "0.336"),
    "compcode": ("Competitive Code", "99.370", "0.0379"),
    "compindex-pca": ("Competitive Index with PCA", "99.6734", "0.017"),
}
# Table III: wavelet -> components, rank-1 (which it calls GAR) and EER.
WAVELETS = {
    "db1": (90, "99.4472", "0.0278"),
    "db4": (90, "99.6985", "0.0206"),
    "db7": (60, "99.5226", "0.0152"),
    "bior4.4": (60, "99.6482", "0.0157"),
    "coif4": (80, "99.6734", "0.0215"),
    "sym4": (90, "99.54", "0.0265"),
}
