"""The public name of the Dask executor. It is not in `demiface` itself, because Dask is an optional extra."""

from demiface.executors.dask_cluster import Cluster as Cluster
