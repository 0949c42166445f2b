"""One file a detector: an observation in, findings or inconclusive out."""
