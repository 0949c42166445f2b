"""A runtime that is only a program to start, such as a vendor's benchmark tool."""
