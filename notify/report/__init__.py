"""Works out the failure report, and renders it in each format."""
