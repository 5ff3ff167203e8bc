"""Solvers that learn a projection of feature vectors: PCA, KPCA, FLD and KFD."""

from palmtorch.subspace.fisher import fit_fld, fit_kfd
from palmtorch.subspace.principal import fit_kpca, fit_pca
from palmtorch.subspace.projection import Fitted, Projection
