"""The product's stated limits. Input past one of them is refused."""

# A site with fewer customers does not take part, and no smaller segment is published.
MIN_CUSTOMERS = 15
MAX_SITES = 256
MAX_K = 64
MAX_COMPONENTS = 24
# Beyond this, 32-bit fixed point would round a small segment's sums too coarsely.
MAX_CUSTOMERS = 20_000_000
MAX_RAW_VALUES = 10_000
MAX_MESSAGE_BYTES = 8 * 2**20
