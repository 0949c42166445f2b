"""Sign-off: from a policy and the evidence for one build, to go or no-go."""
