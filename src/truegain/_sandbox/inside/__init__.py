"""What runs in the sandbox's own processes. It is imported there as `inside`, without the rest of truegain."""
