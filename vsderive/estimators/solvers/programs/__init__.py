"""Any definition, summed directly over the data: each query costs a pass over its window."""
