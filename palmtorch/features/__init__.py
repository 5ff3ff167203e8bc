"""What is measured on an ROI: Gabor responses, wavelet approximations and bit codes."""
