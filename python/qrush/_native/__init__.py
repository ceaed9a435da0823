"""The compiled engine, and in a wheel the libraries that it needs."""
