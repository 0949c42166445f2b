"""The devices that a command can reach, and what runs cases on each."""
