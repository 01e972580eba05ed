"""A class for each kernel, and the engines that compute their values."""
