"""Paddle-Lite, from its makers' wheels."""
