"""Steps slow environments at the same time, in processes here or on a Ray cluster.

crew.py decides where they step. processes.py and cluster.py carry its requests to supervisor.py,
which watches the workers, and in each worker host.py answers them."""
