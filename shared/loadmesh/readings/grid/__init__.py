"""Every reading once, and when it was taken: each `Batch` in, the whole site `Reduced` out."""
