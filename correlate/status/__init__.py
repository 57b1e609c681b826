"""Reports each workload's present health from the correlator's findings. Nothing here diagnoses."""
