"""Small valid models that hypothesis draws and shrinks."""
