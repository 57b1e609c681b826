"""How each workload stands now, read from what the correlator has found. Nothing here diagnoses."""
