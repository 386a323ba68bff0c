"""Time sortal beside its peers: `make bench`, or `make bench ONLY=kmeans`."""
