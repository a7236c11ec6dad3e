"""The compiled passes of k-means.

`points` is a dense array or an unpacked CSR matrix. The cost of a row in cluster h is
sum_j metric[h, j] * (x_j - centres[h, j])**2; a `metric` with no rows stands for all ones.
Only the primitives at the top of each file know how rows are stored.
"""
