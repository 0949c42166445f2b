"""Paddle-Lite's benchmark tool."""
