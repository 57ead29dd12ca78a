"""How XLA numbers instructions.

Today's XLA writes an instruction's id as its computation's id in the high 32 bits and a number
within that computation in the low 32. On reading it looks at the low bits only, one computation
at a time. Older versions numbered instructions through the whole module, which reads the same way.
"""

LOCAL_BITS = 32
LOCAL_MASK = (1 << LOCAL_BITS) - 1

# XLA holds the low bits in a signed integer, and sizes a table by the largest of them plus one.
MAX_LOCAL_ID = 2**31 - 2
