"""Shows the ML workloads: as the correlator sees them now, or else as the database last had them."""
