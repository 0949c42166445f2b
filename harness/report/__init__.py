"""HTML, JUnit and the other forms of a run's results."""
