"""The playground: one model in Python, one front end, and three thin hosts."""
