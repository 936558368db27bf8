"""The two papers' algorithms, as scikit-learn estimators over aligned grey crops.

The estimators load on first use, so that the recipes reach the kernels without importing scikit-learn.
"""
