"""Takes the measurements that are too slow for the tests."""
