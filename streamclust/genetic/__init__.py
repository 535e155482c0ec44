"""K-means on rows: the paper's genetic algorithms, its baselines, and the memetic default."""
