"""Each meter by itself: `Reduced` readings in, the `Load` out."""
